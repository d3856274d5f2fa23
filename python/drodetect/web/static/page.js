// The top of the page, for one station or for many.

import { showAlarms } from "./alarm.js";
import {
  address, byId, capital, clockText, compassText, dateText, directionText, droneLines, html, keepingPlace, lengthText,
  LOST_AFTER_MS, nameList, now, plural, presentUtc, quiet, request, sensorName, sensorNames, show, showPanel, stateRow, STATES,
  tags, timeText,
} from "./common.js";
import { refreshEvents, refreshHistory } from "./events.js";
import { refreshTracks, showMap } from "./map.js";
import { columnCount, showPlots } from "./plots.js";

const SENSOR_TONES = { ok: "good", degraded: "warn", down: "alarm", starting: "idle" };
const URGENCY = ["drone", "possible", "name_clash", "lost", "offline", "stopped", "deaf", "partly_deaf", "fault", "starting", "clear"];
let shownAlarms = null;
let heardMs = null;
let failedSilence = null;

function explainStation({ state, status, name, heard_utc: heardUtc, zero_utc: zeroUtc, direction, problem }) {
  const { sensors = {}, event } = status ?? {};
  const named = (...states) => sensorNames(Object.keys(sensors).filter((part) => states.includes(sensors[part].state)));
  const nothing = `No drone detected by the ${named("ok", "degraded")}.`;
  const trouble = [named("down") && `Down: ${named("down")}.`, named("degraded") && `Degraded: ${named("degraded")}.`];
  switch (state) {
    case "drone": {
      if (!event) return "Detected while alerts are silenced.";
      const startUtc = zeroUtc + event.start_s;
      const where = direction?.bearing_deg != null ? `, ${directionText(direction.bearing_deg)}` : "";
      const lengthS = presentUtc() - startUtc;
      return `Detected by ${sensorNames(event.sensors)} since ${timeText(startUtc)} (${lengthText(Math.max(0, lengthS))})${where}.`;
    }
    case "possible": return "The signs are too weak for an alarm, and nobody is alerted.";
    case "clear": return now.drones.length ? "The drones that identify themselves call for no alarm." : nothing;
    case "partly_deaf": case "fault": return [...trouble, problem && `${capital(problem)}.`, nothing].filter(Boolean).join(" ");
    case "deaf": return "No sensor is listening. A drone would not be noticed.";
    case "starting": return "A sensor has not yet listened for long enough to rule a drone out.";
    case "finished": return "This is a recording, not the present. Its events are below.";
    case "name_clash": return `Two stations are called ${name}, and keep disconnecting each other.`;
    default: return `Nothing has been heard from the station since ${dateText(heardUtc)}. A drone would not be shown.`;
  }
}

function explain({ state, stations, outages, broker }) {
  if (state === "no_broker") return `${outages.broker.problem}. A drone would not be shown.`;
  if (!stations.length) return broker ? `No station has published to ${broker} yet.` : "No station has written to this log yet.";
  const fault = outages.log ? ` The hub ${outages.log.problem}.` : "";
  if (stations.length === 1) return explainStation(stations[0]) + fault;
  const having = (wanted) => stations.filter((station) => station.state === wanted);
  const tally = URGENCY.filter((name) => name !== "drone" && having(name).length)
    .map((name) => `${having(name).length} ${STATES[name][0].toLowerCase()}`).join(", ");
  if (state !== "drone") return `${plural(stations.length, "station")}: ${tally}.${fault}`;
  const [first, second] = having("drone");
  const where = !second && first.direction ? `, ${directionText(first.direction.bearing_deg)} of it` : "";
  return `Detected by ${nameList(having("drone").map(({ name }) => name))}${where}.${tally && ` Others: ${tally}.`}${fault}`;
}

function showBanner(state, explanation, isLive) {
  const [headline, tone] = STATES[state];
  byId("banner").dataset.tone = tone;
  show(byId("headline"), headline);
  show(byId("explanation"), explanation);
  document.body.classList.toggle("stale", !isLive);
  document.title = `${headline} · drodetect`;
}

const sensorTile = ([name, { state, detail }]) =>
  html("div", { class: "tile" }, stateRow(capital(sensorName(name)), state, SENSOR_TONES[state]), detail && quiet(detail));

function stationFacts({ name, state, status, silenced, problem, heard_utc: heardUtc }) {
  const notes = Object.entries(status?.sensors ?? {}).map(([part, { state: word, detail }]) =>
    `${sensorName(part)} ${word}${word !== "ok" && detail ? ` (${detail})` : ""}`);
  notes.push(silenced && "alerts silenced", problem, !status && heardUtc && `last heard ${dateText(heardUtc)}`);
  return { name, state, notes: capital(notes.filter(Boolean).join(", ")) };
}

function stationTile({ name, state, notes }) {
  const retire = () => confirm(`Stop expecting ${name}, until it is heard again?`) && change("/api/retire", { names: [name] });
  return html("div", { class: "tile" }, stateRow(name, ...STATES[state]), quiet(notes),
    now.broker && ["lost", "offline"].includes(state) && html("button", { onclick: retire }, "Retire"));
}

function linkRow(link) {
  const megahertz = (hz) => `${(hz / 1e6).toFixed(1)} MHz`;
  return html("div", {},
    html("div", { class: "row" }, html("b", {}, link.family),
      html("span", { class: "push" }, link.frequency_hz ? megahertz(link.frequency_hz) : "")),
    quiet(`${megahertz(link.width_hz)} wide, ${Math.round(link.strength_dbfs)} dBFS`));
}

const receiverRow = ({ name, problem, waiting, lost, has_delivered }) => html("div", {},
  stateRow(name, "", problem ? "warn" : has_delivered ? "good" : "idle"),
  !problem && !has_delivered && quiet("nothing sent yet"),
  problem && quiet(`${problem}; ${plural(waiting, "alert")} waiting`),
  lost && quiet(`${plural(lost, "alert")} could not be delivered`));

function showCompass({ direction, place }) {
  const hasHeading = place.heading_deg !== null;
  const labels = hasHeading ? ["N", "E", "S", "W"] : ["+y", "+x", "−y", "−x"];
  labels.forEach((label, index) => show(byId("compass").querySelectorAll("text")[index], label));
  byId("needle").setAttribute("visibility", direction ? "visible" : "hidden");
  if (direction) byId("needle").setAttribute("transform", `rotate(${direction.bearing_deg ?? 90 - direction.azimuth_deg})`);
  show(byId("bearing"), direction ? compassText(direction.bearing_deg ?? (direction.azimuth_deg + 360) % 360) : "–");
  const confidence = direction?.confidence != null && `confidence ${direction.confidence.toFixed(2)}`;
  show(byId("bearing-note"), confidence || (hasHeading ? "" : "from the array's +x"));
}

function showSilence(station) {
  const { silence } = now;
  // A request that seemed to fail may have worked, so the log has the last word.
  if (failedSilence !== JSON.stringify(silence)) show(byId("failure"), "");
  byId("notice").hidden = !silence;
  const reason = silence?.reason ? ` (${silence.reason})` : "";
  show(byId("silenced"), silence ? `Alerts are silenced until ${dateText(silence.end_utc)}${reason}. Logging goes on.` : "");
  byId("silence").hidden = !station?.status || station.replay;
  show(byId("silence"), silence ? "Extend the silence" : "Silence alerts");
}

function render() {
  const { stations, state, last_minute: minute } = now;
  const station = stations.length === 1 && !now.is_hub ? stations[0] : null;
  const isLive = state === "finished" || (state !== "no_broker" && (!station || Boolean(station.status)));
  showBanner(state, explain(now), isLive);
  showAlarms(now.alarms);
  showSilence(station);
  show(byId("clock"), clockText(now.now_utc));
  show(byId("name"), station ? (station.replay ? station.recording : station.name) : now.is_hub ? "All stations" : "drodetect");
  show(byId("tags"), { simulated: stations.some((s) => s.simulated), replay: station?.replay && !station.simulated }, tags);
  show(byId("sensors"), Object.entries(station?.status?.sensors ?? {}), (parts) => parts.map(sensorTile));
  const byUrgency = [...stations].sort((a, b) => URGENCY.indexOf(a.state) - URGENCY.indexOf(b.state));
  showPanel("stations", station ? [] : byUrgency.map(stationFacts), stationTile);
  if (now.dropped) byId("stations-panel").hidden = false;
  show(byId("dropped"), now.dropped ? `${plural(now.dropped, "malformed message")} dropped. Latest: ${now.last_dropped}` : "");
  showPanel("drones", now.drones, droneLines);
  showPanel("links", station?.status && minute?.links, linkRow);
  showPanel("receivers", now.receivers, receiverRow);
  byId("plots").hidden = !(station && minute);
  const hasMap = showMap();
  // A bearing without a heading cannot be drawn on the map.
  byId("bearing-panel").hidden = !station || (hasMap && station.place.heading_deg !== null && station.place.latitude_deg !== null);
  if (station) showCompass(station);
  if (station && minute) showPlots(station, minute);

  const alarms = JSON.stringify([state, now.alarms]);
  if (shownAlarms === alarms) return;
  // A new alarm takes the map back from an old incident that someone was studying.
  const isNew = (alarm) => alarm.part === null && !shownAlarms.includes(JSON.stringify(alarm.subject));
  if (shownAlarms && now.alarms.some(isNew) && address.get("incident")) address.set({ incident: "" });
  if (!shownAlarms) refreshHistory();
  shownAlarms = alarms;
  refreshEvents();
  refreshTracks();
}

function showLost(cause = "") {
  const since = heardMs ? `Nothing heard since ${timeText(heardMs / 1000)}. ` : "";
  showBanner("unreachable", `${since}A drone would not be shown. ${cause}`, false);
  const isLasting = heardMs && Date.now() - heardMs > 2 * LOST_AFTER_MS;
  showAlarms([...now.alarms, ...(isLasting ? [{ subject: "/page", station: "", part: "connection", since_utc: heardMs / 1000 }] : [])]);
}

/** Asks for the state for ever. Any failure, of the network or of drawing, replaces the banner. */
async function follow() {
  // A device that wakes from sleep still shows its old picture, with no request failing.
  const checkAge = () => heardMs && Date.now() - heardMs > LOST_AFTER_MS && showLost();
  document.addEventListener("visibilitychange", checkAge);
  setInterval(checkAge, 1000);
  for (;;) {
    try {
      Object.assign(now, await request(`/api/state?${heardMs ? "paced&" : ""}after=${columnCount}`));
      keepingPlace(render);
      heardMs = Date.now();
    } catch (error) {
      showLost(error.cause === "refused" ? error.message : "");
      await new Promise((resume) => setTimeout(resume, 1000));
    }
  }
}

async function change(url, body) {
  const before = JSON.stringify(now.silence);
  const problem = await request(url, body).then(() => "", (error) => `That may not have been done: ${error.message}`);
  failedSilence = problem ? before : null;
  show(byId("failure"), problem);
}

function openSilenceForm(isOpen) {
  byId("silence-form").hidden = !isOpen;
  byId("silence").setAttribute("aria-expanded", isOpen);
  if (isOpen) byId("silence-form").reason.value = now.silence?.reason ?? "";
}

byId("silence").onclick = () => openSilenceForm(byId("silence-form").hidden);
byId("silence-form").onsubmit = (submit) => {
  submit.preventDefault();
  change("/api/silence", { duration_s: Number(submit.target.duration.value), reason: submit.target.reason.value });
  openSilenceForm(false);
};
byId("resume").onclick = () => change("/api/silence", { duration_s: 0 });
follow();
