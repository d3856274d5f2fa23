// One station's page.

import {
  byId, capital, compassText, dateText, follow, html, learnSensorNames, lengthText, plural, quiet, request, sensorName, show,
  showBanner, stateRow, tags, timeText,
} from "./common.js";
import { refreshEvents, refreshHistory } from "./events.js";
import { drawScores, SHOWN_S, Spectrogram } from "./plots.js";

const SENSOR_TONES = { ok: "good", degraded: "warn", down: "alarm", starting: "idle" };
const NOT_WATCHING = ["stopped", "lost", "finished", "empty"];

const spectrograms = { audio: new Spectrogram("audio", 0.2, 45), rf: new Spectrogram("rf", 0.3, 30) };
let runId = null;
let columnCount = 0;
let newestColumnS = 0;
let shownState = null;
let failure = "";

function explain({ state, sensors = {}, event, run, last_s: lastS }) {
  const named = (...states) =>
    Object.keys(sensors).filter((name) => states.includes(sensors[name]?.state)).map(sensorName).join(" and ");
  switch (state) {
    case "drone":
      return `Detected by ${event.sensors.map(sensorName).join(" and ")} since ` +
        `${timeText(run.start_utc + event.start_s)} (${lengthText(Math.max(lastS, event.alarm_s) - event.start_s)}).`;
    case "clear": return `No drone detected by the ${named("ok", "degraded")}.`;
    case "partly_deaf": return `The ${named("down")} is down. No drone detected by the ${named("ok", "degraded")}.`;
    case "deaf": return "No sensor is listening. A drone would not be noticed.";
    case "starting": return "Waiting for the first scores.";
    case "stopped": return `Nothing has been watching since ${dateText(run.start_utc + lastS)}.`;
    case "lost": return `The station has written nothing since ${dateText(run.written_utc)}. A drone would not be shown.`;
    case "finished": return "This is a recording, not the present. Its events are below.";
    default: return "No station has written to this log yet.";
  }
}

const sensorCards = (sensors) => Object.entries(sensors).map(([name, { state, detail }]) =>
  html("div", { class: "sensor" },
    stateRow(capital(sensorName(name)), state, SENSOR_TONES[state] ?? "warn"), detail && quiet(detail)));

function linkRows(links) {
  const megahertz = (hz) => `${(hz / 1e6).toFixed(1)} MHz`;
  if (!links.length) return quiet("None seen.");
  return links.map((link) => html("div", {},
    html("div", { class: "row" }, html("b", {}, link.family),
      html("span", { class: "push" }, link.frequency_hz ? megahertz(link.frequency_hz) : "")),
    quiet(`${megahertz(link.width_hz)} wide, ${Math.round(link.strength_dbfs)} dBFS`)));
}

const receiverRows = (receivers) => receivers.map(({ name, problem, waiting, lost, has_delivered }) => html("div", {},
  stateRow(name, "", problem ? "warn" : has_delivered ? "good" : "idle"),
  !problem && !has_delivered && quiet("nothing sent yet"),
  problem && quiet(`${problem}; ${plural(waiting, "alert")} waiting`),
  lost && quiet(`${plural(lost, "alert")} could not be delivered`)));

function showBearing(bearing, hasHeading) {
  const labels = hasHeading ? ["N", "E", "S", "W"] : ["+y", "+x", "−y", "−x"];
  labels.forEach((label, index) => show(byId("compass").querySelectorAll("text")[index], label));
  byId("needle").setAttribute("visibility", bearing ? "visible" : "hidden");
  if (bearing) byId("needle").setAttribute("transform", `rotate(${bearing.bearing_deg ?? 90 - bearing.azimuth_deg})`);
  show(byId("bearing"), bearing ? compassText(bearing.bearing_deg ?? (bearing.azimuth_deg + 360) % 360) : "–");
  const confidence = bearing?.confidence != null && `confidence ${bearing.confidence.toFixed(2)}`;
  show(byId("bearing-note"), confidence || (hasHeading ? "" : "from the array's +x"));
}

function showPlots({ run, columns = [], column_count: count = 0, scores = {}, event, last_s: lastS = 0 }) {
  if (runId !== run.id) {
    // Columns are numbered within a run, so this answer may have skipped some of a new one.
    const wasFollowing = columnCount > 0;
    [runId, columnCount, newestColumnS] = [run.id, 0, 0];
    for (const spectrogram of Object.values(spectrograms)) spectrogram.columns = [];
    if (wasFollowing) return;
  }
  columnCount = count;
  for (const column of columns) {
    spectrograms[column.sensor].add(column);
    newestColumnS = Math.max(newestColumnS, column.time_s);
  }
  const nowS = Math.max(lastS, newestColumnS);
  if (columns.length) for (const spectrogram of Object.values(spectrograms)) spectrogram.draw(nowS);
  drawScores(scores, event, nowS);
  show(byId("keys"), Object.keys(scores).sort(), (names) =>
    names.map((name) => html("span", { class: `key ${name}` }, sensorName(name))));
  const ticks = [3, 2, 1, 0].map((thirds) => timeText(run.start_utc + nowS - (thirds * SHOWN_S) / 3));
  show(byId("axis"), ticks, () => ticks.map((tick) => html("span", {}, tick)));
}

function render(now) {
  learnSensorNames(now.names);
  const isWatching = !NOT_WATCHING.includes(now.state);
  showBanner(now.state, explain(now), isWatching || now.state === "finished");
  const silence = now.silence && `Alerts are silenced until ${timeText(now.silence.end_utc)}. Logging goes on.`;
  show(byId("notice"), failure || silence || "");
  byId("notice").hidden = !(failure || silence);
  byId("resume").hidden = !now.silence;
  byId("silence").hidden = !isWatching || Boolean(now.silence || now.run.replay);
  if (shownState !== now.state) {
    shownState = now.state;
    refreshEvents();
    refreshHistory();
  }
  if (!now.run) return;
  const { replay, simulated, recording, station } = now.run;
  show(byId("name"), replay ? recording : station);
  show(byId("tags"), { simulated, replay }, tags);
  show(byId("sensors"), isWatching ? now.sensors : {}, sensorCards);
  show(byId("links"), isWatching ? now.links : [], linkRows);
  show(byId("receivers"), now.receivers ?? [], receiverRows);
  byId("receivers-panel").hidden = !now.receivers?.length;
  showBearing(isWatching && now.bearing, now.has_heading);
  showPlots(now);
}

async function silenceFor(durationS) {
  byId("silence").value = "";
  failure = await request("/api/silence", { duration_s: durationS }).then(
    () => "", (error) => `The silence was not changed: ${error.message}`);
}

byId("silence").onchange = (change) => silenceFor(Number(change.target.value));
byId("resume").onclick = () => silenceFor(0);
follow(() => `after=${columnCount}`, render);
