// The part of the page that comes from the log: listening, and the incidents with their evidence.

import {
  address, byId, capital, dateText, directionText, droneLines, html, keepingPlace, lengthText, nameList, now, plural,
  positionText, presentUtc, quiet, request, sensorName, sensorNames, show, showPanel, tags, timeText,
} from "./common.js";

const FILTERS = ["date", "mark", "sensor", "serial"];
const cards = new Map();
let page = null;
let shownQuery = null;
let quietening = null;
let isFetching = false;

const eventUrl = (id, part) => `/api/events/${encodeURIComponent(id)}/${part}`;
const isPlaying = (node) => [...node.querySelectorAll("audio")].some((audio) => !audio.paused);

/** The banner knows sooner than the log whether an event goes on. */
function stateOf({ state, events }) {
  const stationOf = (event) => now.stations.find((station) => station.run_id === event.run_id);
  // A hub's own events, which have no sensors, are logged as ended while they go on.
  const goesOn = (event) => stationOf(event)?.status?.event?.number === event.number && (state !== "ended" || !event.sensors.length);
  if (events.some(goesOn)) return "open";
  return state === "interrupted" && now.is_hub && events.some((e) => e.state === state && stationOf(e)) ? "out of contact" : state;
}

function heading(incident) {
  const { simulated, replay, silenced, start_utc: startUtc, end_utc: endUtc } = incident;
  const state = stateOf(incident);
  const goesOn = state === "open" || endUtc === null;
  const length = lengthText(Math.max(0, (goesOn ? presentUtc() : endUtc) - startUtc));
  return { title: dateText(incident.alarm_utc), goesOn, length: goesOn ? `now, ${length}` : length,
    flags: { simulated, replay: replay && !simulated, silenced, [state]: !["open", "ended"].includes(state) } };
}

function whereText({ fix, events }) {
  if (fix) return `Bearings last crossed at ${positionText(fix.latitude_deg, fix.longitude_deg)} ± ${Math.round(fix.major_m)} m`;
  const pointing = events.filter((event) => event.bearing_deg !== null).slice(0, 3);
  if (!pointing.length) return events[0].azimuth_deg != null && `azimuth ${Math.round(events[0].azimuth_deg)}°`;
  return `Heard best ${pointing.map((event) => `${directionText(event.bearing_deg)} of ${event.station}`).join(", ")}`;
}

const facts = (incident) => [
  incident.replay ? `${incident.recording} at ${incident.start_s.toFixed(1)} s` : now.is_hub && nameList(incident.stations),
  incident.sensors.length ? capital(sensorNames(incident.sensors)) : "Weak signs, borne out by another station",
  incident.sensors.length && `peak probability ${incident.peak_probability.toFixed(3)}`,
  whereText(incident), incident.airframe, ...incident.link_families,
  incident.acknowledged_utc && `acknowledged at ${timeText(incident.acknowledged_utc)}`,
].filter(Boolean).join(" · ");

/** One station's evidence. It is updated in parts, so that a refresh does not stop its sound. */
function makePart() {
  const [title, figures, sound, notes] = [html("b", {}), html("div", { class: "pictures" }), html("div", {}), quiet("")];
  const chart = html("img", { class: "scores", alt: "Scores around the event", loading: "lazy" });
  function update(event) {
    const files = Object.entries(event.evidence).map(([kind, [type, version]]) =>
      ({ kind, type: type.split("/")[0], url: `${eventUrl(event.id, kind)}?${version}` }));
    const ofType = (type) => files.filter((file) => file.type === type);
    show(title, now.is_hub ? event.station : "");
    show(figures, ofType("image"), (pictures) => pictures.map(({ kind, url }) => html("a", { href: url, target: "_blank" },
      html("img", { src: url, alt: `Spectrogram of the ${sensorName(kind.split("_")[0])}`, loading: "lazy" }))));
    if (sound.firstChild?.paused !== false) {
      show(sound, ofType("audio")[0]?.url ?? "", (src) => src && html("audio", { controls: "", preload: "metadata", src }));
    }
    show(notes, [event.missing, ofType("application")[0]?.url], ([missing, href]) => [missing, ...(href ? [
      " IQ excerpt: ", html("a", { href }, "SigMF metadata"), ", ", html("a", { href: eventUrl(event.id, "iq_samples") }, "samples"),
    ] : [])]);
    const isSettling = event.state === "open" || Math.abs(now.now_utc - event.end_utc) < 15;
    const chartUrl = `${eventUrl(event.id, "scores")}?${isSettling ? Date.now() : ""}`;
    chart.hidden = !event.has_scores;
    if (event.has_scores && chart.getAttribute("src") !== chartUrl) chart.src = chartUrl;
  }
  return { node: html("div", { class: "part" }, title, figures, chart, sound, notes), update };
}

function makeCard(id) {
  const parts = new Map();
  let incident = null;
  let noteSeen = "";
  let isNoteRefused = false;
  const problem = html("p", { class: "toned", "data-tone": "warn", role: "alert" });
  const note = html("input", { placeholder: "Note", "aria-label": "Note", maxlength: 2000 });
  async function save(part, body) {
    const failure = await request(eventUrl(id, part), body).then(() => "", (error) => `Not saved: ${error.message}`);
    show(problem, failure);
    refreshEvents();
    return !failure;
  }
  async function saveNote(submit) {
    submit.preventDefault();
    // A second try is by someone who has been shown their colleague's note.
    const body = { note: note.value, note_seen: isNoteRefused ? incident.note : noteSeen };
    isNoteRefused = !(await save("mark", body));
    if (!isNoteRefused) noteSeen = body.note;
  }
  const marks = [["true", "Drone", "good"], ["false", "False alarm", "warn"]].map(([value, label, tone]) =>
    html("button", { value, "data-tone": tone, onclick: () => save("mark", { mark: value }) }, label));
  const unmark = html("button", { onclick: () => save("mark", { mark: null }) }, "Unmark");
  const isQuietened = () => quietening?.sounds.some((sound) => sound.event_id === id);
  const quieten = html("button", { onclick: (click) => click.detail < 2 && save("quieten", { on: !isQuietened() }) });
  const toMap = html("button", { onclick: () => [address.set({ incident: id }), byId("map-panel").scrollIntoView()] }, "On the map");
  const showAll = html("button", { onclick: () => address.set({ incident: id }) });

  const [head, text, drones, evidence] = [html("div", { class: "row" }), quiet(""), html("div", { class: "tiles" }), html("div", { class: "parts" })];
  const node = html("article", { class: "card event" }, head, text, drones, evidence,
    html("div", {}, html("div", { class: "row" }, marks, unmark, quieten, toMap, showAll,
      html("form", { class: "row", onsubmit: saveNote }, note, html("button", {}, "Save note"))), problem));

  function update(latest) {
    incident = latest;
    const top = heading(incident);
    node.dataset.tone = top.goesOn ? "alarm" : "idle";
    show(head, top, () => [html("h3", {}, top.title), ...tags(top.flags), html("span", { class: "toned push" }, top.length)]);
    show(text, facts(incident));
    show(drones, incident.drones, (all) => all.map(droneLines));
    showAll.hidden = incident.event_count === incident.events.length;
    show(showAll, `Show all ${incident.event_count} events`);
    for (const [eventId, part] of parts) {
      if (!incident.events.some((event) => event.id === eventId) && !isPlaying(part.node) && parts.delete(eventId)) part.node.remove();
    }
    for (const event of incident.events) {
      if (!parts.has(event.id)) evidence.append(parts.set(event.id, makePart()).get(event.id).node);
      parts.get(event.id).update(event);
    }
    for (const button of marks) button.setAttribute("aria-pressed", incident.mark === button.value);
    unmark.disabled = !incident.mark;
    toMap.hidden = byId("map-panel").hidden;
    const hasSound = Object.values(incident.events[0].evidence).some(([type]) => type.startsWith("audio/"));
    quieten.hidden = !(isQuietened() || (quietening?.available && hasSound && incident.mark === "false"));
    quieten.disabled = Boolean(quietening?.working);
    show(quieten, quietening?.working === id ? "Working…" : isQuietened() ? "Undo the quietening" : "Quieten this sound");
    if (note.value === noteSeen) note.value = noteSeen = incident.note;
  }
  function isInUse() {
    const { top, bottom } = node.getBoundingClientRect();
    return note.value !== noteSeen || isPlaying(node) || (scrollY > 0 && top < innerHeight && bottom > 0);
  }
  return { node, update, isInUse };
}

function searchQuery() {
  const day = new Date(`${address.get("date")}T24:00`); // Its end, in the browser's zone.
  const untilUtc = Number(address.get("until")) || day / 1000 || "";
  const wanted = { until_utc: untilUtc, ...Object.fromEntries(["skip", "mark", "sensor", "serial"].map((key) => [key, address.get(key)])) };
  return `${new URLSearchParams(Object.entries(wanted).filter(([, value]) => value))}`;
}

/** New cards are put in among the old ones, which are never moved, nor taken away while in use. */
function showEvents(isNewPlace) {
  const { events: incidents, skip, total, page_size: pageSize } = page;
  const isJoined = (id) => incidents.some((incident) => incident.events.some((event) => event.id === id));
  for (const [id, card] of cards) {
    if (incidents.some((incident) => incident.id === id) || (card.isInUse() && !isNewPlace && !isJoined(id))) continue;
    card.node.remove();
    cards.delete(id);
  }
  let above = null;
  for (const incident of incidents) {
    if (!cards.has(incident.id)) {
      const { node } = cards.set(incident.id, makeCard(incident.id)).get(incident.id);
      above ? above.after(node) : byId("events").prepend(node);
    }
    cards.get(incident.id).update(incident);
    above = cards.get(incident.id).node;
  }
  const noun = now.is_hub ? "incident" : "event";
  const range = total > pageSize ? `${skip + 1} to ${skip + incidents.length} of ` : "";
  show(byId("events-title"), `${noun}s`);
  show(byId("event-count"), total ? range + plural(total, noun) : shownQuery ? "none match" : "none so far");
  byId("newest").disabled = !["date", "until", "skip"].some(address.get);
  byId("newer").disabled = skip === 0;
  byId("older").disabled = skip + pageSize >= total;
  const sounds = [...(quietening?.sounds ?? []), ...(quietening?.error ? [{ summary: quietening.error }] : [])];
  showPanel("quietened", sounds, ({ event_id: id, utc, summary }) => html("div", { class: "row" },
    id && html("b", {}, dateText(utc)), quiet(summary),
    id && html("button", { class: "push", onclick: () => request(eventUrl(id, "quieten"), { on: false }).finally(refreshEvents) }, "Undo")));
}

export async function refreshEvents() {
  if (isFetching) return;
  isFetching = true;
  const query = searchQuery();
  const asked = [`/api/events?${query}&${new URLSearchParams({ incident: address.get("incident") })}`, ...(now.is_hub ? [] : ["/api/quietened"])];
  const [found, quietened = null] = await Promise.all(asked.map((url) => request(url).catch(() => null)));
  isFetching = false;
  if (query !== searchQuery()) return refreshEvents();
  if (!found) return;
  const isNewPlace = query !== shownQuery;
  [page, shownQuery, quietening] = [found, query, quietened];
  showSearch();
  isNewPlace ? showEvents(true) : keepingPlace(() => showEvents(false));
}

export async function refreshHistory() {
  const history = await request(`/api/history?hours=${byId("hours").value}`).catch(() => null);
  if (!history) return;
  const { sensors, total, since_utc: sinceUtc, until_utc: untilUtc } = history;
  show(byId("history-note"), total > sensors.length ? `the ${sensors.length} of ${total} sensors that listened least` : "");
  keepingPlace(() => show(byId("history"), history, () => [
    ...sensors.flatMap(({ station, sensor, hours, chart }) => [
      html("div", {}, now.is_hub ? `${station}: ${sensorName(sensor)}` : capital(sensorName(sensor)), quiet(`listened ${lengthText(hours * 3600)}`)),
      html("img", { src: `data:image/svg+xml,${encodeURIComponent(chart)}`, alt: "" }),
    ]),
    html("div", { class: "axis" }, [sinceUtc, untilUtc].map((utc) => html("span", {}, dateText(utc)))),
  ]));
}

function showSearch() {
  const form = byId("search");
  show(form.sensor, now.sensors, (sensors) =>
    ["", ...sensors].map((value) => html("option", { value }, value ? capital(sensorName(value)) : "Any sensor")));
  for (const name of FILTERS) if (document.activeElement !== form[name]) form[name].value = address.get(name);
}

/** Pages are counted from a fixed moment, so that new events do not shift them. */
function turnPage(direction) {
  if (page.skip + direction * page.page_size <= 0) return address.set({ date: "", until: "", skip: "" });
  const until = address.get("until") || (address.get("date") ? "" : page.events[0].alarm_utc + 0.001);
  address.set({ until, skip: Number(address.get("skip")) + direction * page.page_size });
}

byId("search").onchange = ({ target }) => address.set({ [target.name]: target.value.trim(), until: "", skip: "" });
byId("search").onsubmit = (submit) => submit.preventDefault();
byId("newest").onclick = () => address.set({ date: "", until: "", skip: "" });
byId("newer").onclick = () => turnPage(-1);
byId("older").onclick = () => turnPage(1);
byId("hours").onchange = refreshHistory;
addEventListener("popstate", refreshEvents);
setInterval(() => document.hidden || refreshEvents(), 1500);
setInterval(() => document.hidden || refreshHistory(), 10000);
