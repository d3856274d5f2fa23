// The page of many stations.

import {
  byId, capital, dateText, follow, html, lengthText, plural, quiet, sensorName, show, showBanner, stateRow,
  STATES, tags, timeText,
} from "./common.js";
import { showPlan } from "./plan.js";

const URGENCY = ["drone", "lost", "offline", "deaf", "partly_deaf", "silenced", "starting", "clear"];
const MOST_NAMES = 6;
const tiles = new Map();
const buttons = new Map();
let chosen = null;
let newestOpen = 0;

function nameList(names) {
  const more = names.length - MOST_NAMES;
  return names.slice(0, MOST_NAMES).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

function explain({ state, stations, counts, broker }) {
  if (state === "no_broker") return `${broker.name}: ${broker.problem}. A drone would not be shown.`;
  if (!stations.length) return `No station has published to ${broker.name} yet.`;
  const tally = URGENCY.filter((name) => counts[name] && name !== "drone")
    .map((name) => `${counts[name]} ${STATES[name][0].toLowerCase()}`).join(", ");
  if (state !== "drone") return `${plural(stations.length, "station")}: ${tally}.`;
  const alarmed = stations.filter((station) => station.state === "drone").map((station) => station.name);
  return `Detected by ${nameList(alarmed)}.${tally && ` Other stations: ${tally}.`}`;
}

function stationTile({ name, state, sensors, silenced, last_heard_utc: lastHeardUtc }) {
  const health = Object.entries(sensors).map(([sensor, { state: word, detail }]) =>
    `${sensorName(sensor)} ${word}${word !== "ok" && detail ? ` (${detail})` : ""}`);
  if (silenced) health.push("alerts silenced");
  if (lastHeardUtc) health.push(`last heard ${dateText(lastHeardUtc)}`);
  return [stateRow(name, ...STATES[state]), quiet(capital(health.join(", ")))];
}

function incidentText(incident) {
  const { fix, open, replay, simulated, interrupted } = incident;
  const length = open ? "now" : lengthText(incident.last_utc - incident.start_utc);
  const where = fix && `${fix.latitude_deg.toFixed(5)}, ${fix.longitude_deg.toFixed(5)} ` +
    `± ${Math.round(fix.major_m)} m, from ${fix.bearings} bearings at ${timeText(fix.time_utc)}`;
  return [
    html("span", { class: "row" }, html("b", {}, dateText(incident.start_utc)),
      tags({ simulated, replay, interrupted }), html("span", { class: "toned push" }, length)),
    html("span", {}, nameList(incident.stations)),
    html("span", { class: "quiet" }, capital([...incident.sensors.map(sensorName), ...incident.link_families].join(", "))),
    html("span", { class: "quiet position" }, where || "No bearings cross"),
  ];
}

/** Keeps one node for each key, in the order given. */
function arrange(list, nodes, keys, make) {
  for (const key of nodes.keys()) if (!keys.includes(key)) nodes.delete(key);
  for (const key of keys) if (!nodes.has(key)) nodes.set(key, make(key));
  show(list, keys, () => (keys.length ? keys.map((key) => nodes.get(key)) : quiet("None so far.")));
}

function render(site) {
  showBanner(site.state, explain(site), site.state !== "no_broker");
  show(byId("tags"), { simulated: site.stations.some((station) => station.simulated) }, tags);

  const stations = [...site.stations].sort((a, b) => URGENCY.indexOf(a.state) - URGENCY.indexOf(b.state));
  arrange(byId("stations"), tiles, stations.map((station) => station.name), () => html("div", { class: "card" }));
  for (const station of stations) show(tiles.get(station.name), station, stationTile);

  // A new alarm takes the plan back from an old incident that someone was studying.
  const latest = Math.max(0, ...site.incidents.filter((i) => i.open).map((i) => i.number));
  if ((latest && latest !== newestOpen) || site.shown === null) chosen = null;
  newestOpen = latest;
  arrange(byId("incidents"), buttons, site.incidents.map((incident) => incident.number), (number) =>
    html("button", { class: "incident", onclick: () => (chosen = number) }));
  for (const incident of site.incidents) {
    const button = buttons.get(incident.number);
    button.dataset.tone = incident.open ? "alarm" : "idle";
    button.setAttribute("aria-current", incident.number === site.shown);
    show(button, incident, incidentText);
  }

  showPlan(site.stations, site.track);
  show(byId("plan-note"), site.track.length ? "The ellipse is the 95% uncertainty of the last position" : "");
  const dropped = `${plural(site.dropped, "malformed message")} dropped. Latest: ${site.last_dropped}`;
  show(byId("dropped"), site.dropped ? dropped : "");
}

follow(() => (chosen === null ? "" : `incident=${chosen}`), render);
