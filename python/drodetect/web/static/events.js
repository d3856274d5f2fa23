// The part of the page that comes from the log: history, and the events with their evidence.

import {
  byId, capital, compassText, dateText, html, lengthText, plural, quiet, request, sensorName, show, tags,
} from "./common.js";

const cards = new Map();
let skip = 0;
let pageSize = 0;

const eventUrl = (event, part) => `/api/events/${encodeURIComponent(event.id)}/${part}`;
const evidenceUrl = (event, kind) => kind in event.evidence && `${eventUrl(event, kind)}?${event.evidence[kind]}`;

function heading(event) {
  const length = event.state === "open" ? "now" : lengthText(event.end_s - event.start_s);
  const { simulated, replay, silenced } = event;
  return [
    html("h3", {}, dateText(event.alarm_utc)),
    ...tags({ simulated, replay: replay && !simulated, silenced, interrupted: event.state === "interrupted" }),
    html("span", { class: "toned push", "data-tone": event.state === "open" ? "alarm" : "idle" }, length),
  ];
}

function facts(event) {
  const azimuth = event.azimuth_deg != null && `azimuth ${Math.round(event.azimuth_deg)}°`;
  return [
    event.replay && `${event.recording} at ${event.start_s.toFixed(1)} s`,
    capital(event.sensors.map(sensorName).join(" and ")),
    `peak probability ${event.peak_probability.toFixed(3)}`,
    event.bearing_deg == null ? azimuth : `bearing ${compassText(event.bearing_deg)}`,
    event.airframe,
    ...(event.link_families ?? []),
  ].filter(Boolean).join(" · ");
}

function pictures(event) {
  return Object.keys(event.evidence).filter((kind) => kind.endsWith("_picture")).map((kind) => {
    const url = evidenceUrl(event, kind);
    const alt = `Spectrogram of the ${sensorName(kind.split("_")[0])}`;
    return html("a", { href: url, target: "_blank" }, html("img", { src: url, alt, loading: "lazy" }));
  });
}

/** A card is updated in parts, so that a refresh neither stops its audio nor wipes a note. */
function makeCard(first) {
  let event = first;
  const problem = html("p", { class: "toned", "data-tone": "warn", role: "alert", hidden: "" });
  const note = html("input", { placeholder: "Note", "aria-label": "Note", maxlength: 2000 });
  const save = async (mark) => {
    event = { ...event, mark };
    try {
      await request(eventUrl(event, "mark"), { mark, note: note.value });
      problem.hidden = true;
    } catch (error) {
      Object.assign(problem, { hidden: false, textContent: `Not saved: ${error.message}` });
    }
    refreshEvents();
  };
  // In turn, because leaving the note and pressing a button are two changes at once.
  let saving = Promise.resolve();
  const change = (markOf) => () => (saving = saving.then(() => save(markOf())));
  note.onchange = change(() => event.mark);
  const buttons = [["true", "Drone", "good"], ["false", "False alarm", "warn"]].map(([value, label, tone]) =>
    html("button", { value, "data-tone": tone, onclick: change(() => (event.mark === value ? null : value)) }, label));

  const [head, text, sound, iq] = [html("div", { class: "row" }), quiet(""), html("div", {}), quiet("")];
  const figures = html("div", { class: "pictures" });
  const chart = html("img", { class: "scores", alt: "Scores around the event", loading: "lazy" });
  const node = html("article", { class: "card event" }, head, text, figures, chart, sound, iq,
    html("div", { class: "row" }, buttons, note), problem);

  function update(latest) {
    event = latest;
    show(head, event, heading);
    show(text, facts(event));
    show(figures, event.evidence, () => pictures(event));
    if (sound.firstChild?.paused !== false) {
      show(sound, evidenceUrl(event, "audio"), (src) => src && html("audio", { controls: "", preload: "metadata", src }));
    }
    show(iq, evidenceUrl(event, "iq"), (href) => href && ["IQ excerpt: ", html("a", { href }, "SigMF metadata"),
      ", ", html("a", { href: eventUrl(event, "iq_samples") }, "samples")]);
    for (const part of [figures, sound, iq]) part.hidden = !part.firstChild;
    const isSettling = event.state === "open" || Math.abs(Date.now() / 1000 - event.end_utc) < 15;
    const chartUrl = `${eventUrl(event, "scores")}?${isSettling ? Date.now() : ""}`;
    if (chart.getAttribute("src") !== chartUrl) chart.src = chartUrl;
    for (const button of buttons) button.setAttribute("aria-pressed", event.mark === button.value);
    if (document.activeElement !== note && problem.hidden) note.value = event.note;
  }
  return { node, update };
}

export async function refreshEvents() {
  const page = await request(`/api/events?skip=${skip}`).catch(() => null);
  if (page?.skip !== skip) return;
  pageSize = page.page_size;
  const ids = page.events.map((event) => event.id);
  for (const [id, card] of cards) {
    if (!ids.includes(id)) {
      card.node.remove();
      cards.delete(id);
    }
  }
  const list = byId("events");
  page.events.forEach((event, index) => {
    if (!cards.has(event.id)) cards.set(event.id, makeCard(event));
    const { node, update } = cards.get(event.id);
    update(event);
    if (list.children[index] !== node) list.insertBefore(node, list.children[index] ?? null);
  });
  const isPaged = page.total > pageSize || skip > 0;
  const range = isPaged ? `${skip + 1} to ${skip + ids.length} of ` : "";
  show(byId("event-count"), page.total ? range + plural(page.total, "event") : "none so far");
  byId("paging").hidden = !isPaged;
  byId("newer").disabled = skip === 0;
  byId("older").disabled = skip + pageSize >= page.total;
}

export async function refreshHistory() {
  const history = await request(`/api/history?hours=${byId("hours").value}`).catch(() => null);
  if (!history) return;
  show(byId("history"), history, ({ sensors, since_utc: sinceUtc, until_utc: untilUtc }) => [
    ...sensors.flatMap(({ sensor, hours, chart }) => [
      html("div", {}, capital(sensorName(sensor)), quiet(`listened ${lengthText(hours * 3600)}`)),
      html("img", { src: `data:image/svg+xml,${encodeURIComponent(chart)}`, alt: "" }),
    ]),
    html("div", { class: "axis" }, [sinceUtc, untilUtc].map((utc) => html("span", {}, dateText(utc)))),
  ]);
}

function turnPage(direction) {
  skip = Math.max(0, skip + direction * pageSize);
  refreshEvents();
}

byId("newer").onclick = () => turnPage(-1);
byId("older").onclick = () => turnPage(1);
byId("hours").onchange = refreshHistory;
setInterval(() => document.hidden || refreshEvents(), 2000);
setInterval(() => document.hidden || refreshHistory(), 10000);
