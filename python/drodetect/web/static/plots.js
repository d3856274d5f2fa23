// The last minute on one time axis: spectrogram, waterfall and scores.

import { byId, capital, html, now, sensorName, show, timeText } from "./common.js";

const SHOWN_S = 60;
const PIXELS_PER_S = 8;
const HEIGHT = 256;
const LONGEST_HOLD_S = 15;
const COLOUR_STOPS = [[7, 10, 18], [42, 22, 92], [128, 37, 120], [212, 72, 86], [250, 150, 50], [252, 250, 190]];

const PALETTE = Uint32Array.from({ length: 256 }, (_, level) => {
  const position = (level / 256) * (COLOUR_STOPS.length - 1);
  const [from, to] = COLOUR_STOPS.slice(Math.floor(position));
  const [red, green, blue] = from.map((value, i) => value + (to[i] - value) * (position % 1));
  return (255 << 24) | (blue << 16) | (green << 8) | red;
});

class Spectrogram {
  columns = [];

  /** Colours span `rangeSteps` upwards from the level that `floorShare` of the picture is below. */
  constructor({ sensor, is_iq: isIq }) {
    Object.assign(this, { isIq, floorShare: isIq ? 0.3 : 0.2, rangeSteps: isIq ? 45 : 68 });
    this.canvas = html("canvas", { id: `spectrum-${sensor}`, "aria-label": "Spectrogram" });
    [this.scale, this.unit] = [html("div", { class: "scale" }), html("span", { class: "quiet push" })];
    const panel = html("div", { class: "stack panel" }, html("div", { class: "row" }, html("h2", {}, capital(sensorName(sensor))), this.unit),
      html("div", { class: "plot" }, this.scale, this.canvas));
    isIq ? byId("spectra").append(panel) : byId("spectra").prepend(panel);
  }

  add(column) {
    this.columns.push({ ...column, levels: Uint8Array.from(atob(column.levels), (c) => c.charCodeAt(0)) });
  }

  floor() {
    const counts = new Uint32Array(256);
    let total = 0;
    for (const { levels } of this.columns) {
      for (let bin = 0; bin < levels.length; bin += 8, total++) counts[levels[bin]]++;
    }
    let below = 0;
    return counts.findIndex((count) => (below += count) >= total * this.floorShare);
  }

  /** A scan's tunings are stacked by frequency, and each is held until it is seen again. */
  draw(nowS) {
    this.columns = this.columns.filter((column) => column.time_s > nowS - SHOWN_S - LONGEST_HOLD_S);
    const tunings = [...new Map(this.columns.map((c) => [c.low_hz, c])).values()].sort((a, b) => a.low_hz - b.low_hz);
    const { canvas } = this;
    const width = SHOWN_S * PIXELS_PER_S;
    const image = new ImageData(width, HEIGHT);
    const pixels = new Uint32Array(image.data.buffer);
    const floor = this.floor();
    const across = (timeS) => Math.round((timeS - nowS + SHOWN_S) * PIXELS_PER_S);
    const holdS = tunings.length > 1 ? LONGEST_HOLD_S : 0.3;
    const nextSeenS = new Map();
    for (const { time_s: timeS, low_hz: lowHz, levels } of [...this.columns].reverse()) {
      const left = Math.max(0, across(timeS));
      const right = Math.min(width, across(Math.min(timeS + holdS, nextSeenS.get(lowHz) ?? Infinity)));
      nextSeenS.set(lowHz, timeS);
      if (right <= left) continue;
      const slot = tunings.findIndex((tuning) => tuning.low_hz === lowHz);
      const [bottom, top] = [slot, slot + 1].map((edge) => Math.round((edge * HEIGHT) / tunings.length));
      const binsPerRow = levels.length / (top - bottom);
      for (let row = bottom; row < top; row++) {
        const first = Math.floor((row - bottom) * binsPerRow);
        let level = levels[first];
        for (let bin = 1; bin < binsPerRow; bin++) level = Math.max(level, levels[first + bin] ?? 0);
        const shade = Math.max(0, Math.min(255, Math.round(20 + ((level - floor) * 235) / this.rangeSteps)));
        const start = (HEIGHT - 1 - row) * width;
        pixels.fill(PALETTE[shade], start + left, start + right);
      }
    }
    [canvas.width, canvas.height] = [width, HEIGHT];
    canvas.getContext("2d").putImageData(image, 0, 0);
    if (tunings.length) this.label(tunings);
  }

  label(tunings) {
    const middle = tunings[Math.floor(tunings.length / 2)];
    const middleHz = tunings.length % 2 ? (middle.low_hz + middle.high_hz) / 2 : middle.low_hz;
    const edgesHz = [tunings.at(-1).high_hz, middleHz, tunings[0].low_hz];
    const text = (hz) => `${Math.round(hz / (this.isIq ? 1e6 : 1e3))}`;
    show(this.scale, edgesHz.map(text), (texts) => texts.map((t) => html("span", {}, t)));
    const scan = tunings.length > 1 ? `, ${tunings.length} tunings of a scan` : "";
    show(this.unit, !this.isIq ? "kHz" : middleHz === 0 ? "MHz from the tuning" : `MHz${scan}`);
  }
}

/** The table of sensors gives the order of the colours. Fusion's own score is not in it. */
const colourOf = (sensor) => (now.sensors.includes(sensor) ? `sensor-${now.sensors.indexOf(sensor) % 4}` : "text");

function drawScores(scores, event, nowS) {
  const canvas = byId("scores");
  const { clientWidth: width, clientHeight: height } = canvas;
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const style = getComputedStyle(canvas);
  const colour = (name) => style.getPropertyValue(`--${name}`);
  const across = (timeS) => (1 + (timeS - nowS) / SHOWN_S) * width;
  const down = (margin) => height * (0.5 - 0.46 * Math.tanh(margin / 6));

  if (event) {
    pen.fillStyle = `${colour("alarm")}24`;
    pen.fillRect(across(event.start_s), 0, width - across(event.start_s), height);
  }
  pen.fillStyle = colour("quiet");
  for (let x = 0; x < width; x += 8) pen.fillRect(x, height / 2, 4, 1);
  for (const sensor of Object.keys(scores).sort((a, b) => now.sensors.indexOf(a) - now.sensors.indexOf(b))) {
    pen.beginPath();
    let previousS = -Infinity;
    for (const [timeS, margin] of scores[sensor]) {
      if (timeS - previousS > 5) pen.moveTo(across(timeS) - 1, down(margin)); // A gap stays a gap.
      pen.lineTo(across(timeS), down(margin));
      previousS = timeS;
    }
    pen.strokeStyle = colour(colourOf(sensor));
    pen.lineWidth = colourOf(sensor) === "text" ? 1 : 2;
    pen.lineJoin = "round";
    pen.stroke();
  }
}

const spectrograms = new Map();
let runId = null;
let newestColumnS = 0;
export let columnCount = 0;

export function showPlots(station, { columns, column_count: count, scores, last_s: lastS }) {
  if (runId !== station.run_id) {
    // Columns are numbered within a run, so this answer may have skipped some of a new one.
    const wasFollowing = columnCount > 0;
    [runId, columnCount, newestColumnS] = [station.run_id, 0, 0];
    for (const spectrogram of spectrograms.values()) spectrogram.columns = [];
    if (wasFollowing) return;
  }
  columnCount = count;
  for (const column of columns) {
    if (!spectrograms.has(column.sensor)) spectrograms.set(column.sensor, new Spectrogram(column));
    spectrograms.get(column.sensor).add(column);
    newestColumnS = Math.max(newestColumnS, column.time_s);
  }
  const nowS = Math.max(lastS, newestColumnS);
  if (columns.length) for (const spectrogram of spectrograms.values()) spectrogram.draw(nowS);
  drawScores(scores, station.status?.event, nowS);
  show(byId("keys"), Object.keys(scores).sort(), (names) =>
    names.map((name) => html("span", { class: `key ${colourOf(name)}` }, sensorName(name))));
  const ticks = [3, 2, 1, 0].map((thirds) => timeText(station.zero_utc + nowS - (thirds * SHOWN_S) / 3));
  show(byId("axis"), ticks, () => ticks.map((tick) => html("span", {}, tick)));
}
