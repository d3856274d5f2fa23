// What both pages share. Text from the server only ever becomes text nodes.

const LOST_AFTER_MS = 4000;
const SENSOR_NAMES = { audio: "microphone", rf: "radio", "rf-analysis": "radio analysis" };
export const learnSensorNames = (names) => Object.assign(SENSOR_NAMES, { ...names, ...SENSOR_NAMES });

export const STATES = {
  drone: ["Drone", "alarm"],
  clear: ["Clear", "good"],
  silenced: ["Silenced", "idle"],
  partly_deaf: ["Partly deaf", "warn"],
  deaf: ["Deaf", "warn"],
  starting: ["Starting", "idle"],
  stopped: ["Stopped", "warn"],
  finished: ["Replay finished", "idle"],
  empty: ["Nothing logged", "idle"],
  lost: ["Lost", "warn"],
  offline: ["Offline", "warn"],
  no_broker: ["Broker lost", "warn"],
  unreachable: ["Connection lost", "warn"],
};

export const byId = (id) => document.getElementById(id);
export const sensorName = (name) => SENSOR_NAMES[name] ?? name;
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const compassText = (degrees) => `${String(Math.round(degrees) % 360).padStart(3, "0")}°`;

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
  node.append(...children.flat().filter(Boolean));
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

export function showBanner(state, explanation, isLive) {
  const [headline, tone] = STATES[state];
  byId("banner").dataset.tone = tone;
  show(byId("headline"), headline);
  show(byId("explanation"), explanation);
  document.body.classList.toggle("stale", !isLive);
  document.title = `${headline} · drodetect`;
}

export async function request(url, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(url, { ...(body && post), signal: AbortSignal.timeout(LOST_AFTER_MS) });
  if (response.status === 401) location.reload();
  if (!response.ok) throw new Error(await response.text(), { cause: "refused" });
  return body ? null : response.json();
}

/** Asks for the state for ever. Any failure, of the network or of drawing, replaces the banner. */
export async function follow(query, render) {
  let heardMs = null;
  const showLost = (cause = "") => {
    const since = heardMs ? `Nothing heard since ${timeText(heardMs / 1000)}. ` : "";
    showBanner("unreachable", `${since}A drone would not be shown. ${cause}`, false);
  };
  // A device that wakes from sleep still shows its old picture, with no request failing.
  const checkAge = () => heardMs && Date.now() - heardMs > LOST_AFTER_MS && showLost();
  document.addEventListener("visibilitychange", checkAge);
  setInterval(checkAge, 1000);
  for (;;) {
    try {
      const state = await request(`/api/state?${heardMs ? "paced&" : ""}${query()}`);
      show(byId("clock"), clockText(state.now_utc));
      render(state);
      heardMs = Date.now();
    } catch (error) {
      showLost(error.cause === "refused" ? error.message : "");
      await new Promise((resume) => setTimeout(resume, 1000));
    }
  }
}
