// Helpers for the page. Text from the server only ever becomes text nodes.

export const LOST_AFTER_MS = 4000;
/** The latest answer to /api/state. */
export const now = { names: {}, sensors: [], stations: [], alarms: [] };

export const STATES = {
  drone: ["Drone", "alarm"],
  clear: ["Clear", "good"],
  possible: ["Possible drone", "warn"],
  fault: ["Fault", "warn"],
  partly_deaf: ["Partly deaf", "warn"],
  deaf: ["Deaf", "warn"],
  starting: ["Starting", "idle"],
  stopped: ["Stopped", "warn"],
  finished: ["Replay finished", "idle"],
  empty: ["Nothing logged", "idle"],
  lost: ["Lost", "warn"],
  offline: ["Offline", "warn"],
  name_clash: ["Name used twice", "warn"],
  no_broker: ["Broker lost", "warn"],
  unreachable: ["Connection lost", "warn"],
};

export const byId = (id) => document.getElementById(id);
export const sensorName = (name) => (Object.hasOwn(now.names, name) ? now.names[name] : name.replaceAll("-", " "));
export const sensorNames = (names) => names.map(sensorName).join(" and ");
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const compassText = (degrees) => `${String(Math.round(degrees) % 360).padStart(3, "0")}°`;
export const positionText = (latitude, longitude) => `${latitude.toFixed(5)}, ${longitude.toFixed(5)}`;

const POINTS = ["north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west"];
export const directionText = (degrees) =>
  `to the ${POINTS[Math.round(((degrees + 720) % 360) / 45) % 8]} (${compassText((degrees + 720) % 360)})`;

/** By the samples where there are any, since a replay keeps its own time. */
export const presentUtc = () => (now.last_minute ? now.stations[0].zero_utc + now.last_minute.last_s : now.now_utc);

export function nameList(names) {
  return names.slice(0, 4).join(", ") + (names.length > 4 ? ` and ${names.length - 4} more` : "");
}

const TIME = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
const formatter = (options) => {
  const format = new Intl.DateTimeFormat(undefined, options);
  return (utc) => format.format(utc * 1000);
};
export const timeText = formatter(TIME);
export const dateText = formatter({ year: "numeric", month: "short", day: "numeric", ...TIME });
export const clockText = formatter({ ...TIME, timeZoneName: "short" });

export function lengthText(seconds) {
  if (seconds < 120) return `${Math.round(seconds)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else node.setAttribute(name, value);
  }
  node.append(...children.flat(2).filter(Boolean));
  return node;
}
export const html = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);
export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const quiet = (text) => html("p", { class: "quiet" }, text);
export const tags = (flags) =>
  Object.keys(flags).filter((name) => flags[name]).map((name) => html("span", { class: "tag" }, name));
export const stateRow = (name, state, tone) =>
  html("div", { class: "row", "data-tone": tone }, html("span", { class: "dot" }),
    html("b", {}, name), html("span", { class: "toned push" }, state));

const shownData = new WeakMap();

/** Rebuilds a node only when its data changes, so that clicks and selections survive. */
export function show(node, data, build = (text) => text) {
  const key = JSON.stringify(data);
  if (shownData.get(node) === key) return;
  shownData.set(node, key);
  node.replaceChildren(...[build(data)].flat().filter(Boolean));
}

/** Shows `data` in the list of that id, and hides the list's panel while it is empty. */
export function showPanel(id, data, build) {
  byId(`${id}-panel`).hidden = !data?.length;
  show(byId(id), data ?? [], (items) => items.map(build));
}

/** Makes a change without moving the card that is in use, or else the first one in view. */
export function keepingPlace(change) {
  const isInView = (node) => node.getBoundingClientRect().top < innerHeight && node.getBoundingClientRect().bottom > 0;
  const cards = [...document.querySelectorAll(".event")].filter(isInView);
  const card = cards.find((node) => node.matches(":hover, :focus-within")) ?? (scrollY > 0 && cards[0]);
  const edge = () => card.lastChild.getBoundingClientRect().top;
  const before = card && edge();
  change();
  if (card?.isConnected && edge() !== before) scrollBy(0, edge() - before);
}

export function droneLines({ sighting: said, friendly, distant, distance_m: distanceM, borne_out_by: witnesses }) {
  const has = (key) => said[key] != null;
  const kind = said.model ?? said.maker ?? "Unknown drone";
  const place = [
    has("latitude_deg") && has("longitude_deg") && positionText(said.latitude_deg, said.longitude_deg),
    said.airborne === false ? "on the ground" : has("height_m") && `${Math.round(said.height_m)} m up`,
    !now.is_hub && distanceM != null && `${Math.round(distanceM)} m away`,
  ].filter(Boolean).join(", ");
  return html("div", { class: "drone" },
    html("div", { class: "row", "data-tone": friendly || distant ? "good" : "alarm" }, html("span", { class: "dot" }),
      html("b", {}, kind), said.serial && html("span", {}, said.serial),
      tags({ friendly, distant, encrypted: said.encrypted, emergency: said.emergency })),
    place && quiet(capital(place)),
    has("operator_latitude_deg") && has("operator_longitude_deg") &&
      quiet(`Pilot at ${positionText(said.operator_latitude_deg, said.operator_longitude_deg)}`),
    said.description && quiet(`It says: “${said.description}”`),
    quiet(witnesses?.length ? `Borne out by the ${sensorNames(witnesses)}` : "Its own claim; no other sensor bears it out"));
}

export async function request(url, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(url, { ...(body && post), signal: AbortSignal.timeout(LOST_AFTER_MS) });
  if (response.status === 401) location.reload();
  if (!response.ok) throw new Error(await response.text(), { cause: "refused" });
  return body ? null : response.json();
}

/** The page's place, which is kept in its address. */
export const address = {
  get: (key) => new URLSearchParams(location.search).get(key) ?? "",
  set(changes) {
    const query = new URLSearchParams(location.search);
    for (const [key, value] of Object.entries(changes)) value ? query.set(key, value) : query.delete(key);
    history.pushState(null, "", `${query}` ? `?${query}` : location.pathname);
    dispatchEvent(new PopStateEvent("popstate"));
  },
};
