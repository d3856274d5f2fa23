// The last minute on one time axis: spectrogram, waterfall and scores.

import { byId, html, show } from "./common.js";

export const SHOWN_S = 60;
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

export class Spectrogram {
  columns = [];

  /** Colours span `rangeDb` upwards from the level that `floorShare` of the picture is below. */
  constructor(sensor, floorShare, rangeDb) {
    Object.assign(this, { sensor, floorShare, rangeSteps: rangeDb * 1.5 });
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
    const canvas = byId(this.sensor);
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
    const text = (hz) => (this.sensor === "audio" ? `${Math.round(hz / 1e3)} kHz` : `${Math.round(hz / 1e6)}`);
    byId(`${this.sensor}-panel`).hidden = false;
    show(byId(`${this.sensor}-scale`), edgesHz.map(text), (texts) => texts.map((t) => html("span", {}, t)));
    if (this.sensor === "audio") return;
    const scan = tunings.length > 1 ? `, ${tunings.length} tunings of a scan` : "";
    show(byId("rf-span"), middleHz === 0 ? "MHz from the tuning" : `MHz${scan}`);
  }
}

export function drawScores(scores, event, nowS) {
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
  for (const sensor of ["fused", "rf", "audio"]) {
    pen.beginPath();
    let previousS = -Infinity;
    for (const [timeS, margin] of scores[sensor] ?? []) {
      if (timeS - previousS > 5) pen.moveTo(across(timeS) - 1, down(margin)); // A gap stays a gap.
      pen.lineTo(across(timeS), down(margin));
      previousS = timeS;
    }
    pen.strokeStyle = colour(sensor === "fused" ? "text" : sensor);
    pen.lineWidth = sensor === "fused" ? 1 : 2;
    pen.lineJoin = "round";
    pen.stroke();
  }
}
