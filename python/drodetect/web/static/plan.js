// The plan of a site, north up: stations, their bearings, and where those cross.

import { byId, show, STATES, svg } from "./common.js";

const MOST_NAMES = 40;
const MARGIN_PX = 45;

/** The largest of 1, 2 and 5 times a power of ten that is no more than `metres`. */
function roundLength(metres) {
  const decade = 10 ** Math.floor(Math.log10(metres));
  return decade * [5, 2, 1].find((step) => step * decade <= metres * 1.001);
}

function draw({ stations, track, width, height }) {
  if (!stations.length) {
    return svg("text", { x: width / 2, y: height / 2 }, "No station has given its position.");
  }
  const extent = (key) => {
    const values = [...stations, ...track].map((point) => point[key]);
    const [least, most] = [Math.min(...values), Math.max(...values)];
    return [(least + most) / 2, Math.max(most - least, 100)];
  };
  const [[eastM, wideM], [northM, tallM]] = [extent("east_m"), extent("north_m")];
  const pxPerM = Math.min((width - 2 * MARGIN_PX) / wideM, (height - 2 * MARGIN_PX) / tallM);
  const x = (point) => width / 2 + (point.east_m - eastM) * pxPerM;
  const y = (point) => height / 2 - (point.north_m - northM) * pxPerM;

  const gridM = roundLength(130 / pxPerM);
  const gridPx = gridM * pxPerM;
  const shapes = [];
  const line = (kind, x1, y1, x2, y2) => shapes.push(svg("line", { class: kind, x1, y1, x2, y2 }));
  for (let at = (width / 2) % gridPx; at < width; at += gridPx) line("grid", at, 0, at, height);
  for (let at = (height / 2) % gridPx; at < height; at += gridPx) line("grid", 0, at, width, at);
  line("ruler", 14, height - 14, 14 + gridPx, height - 14);
  shapes.push(svg("text", { x: 14 + gridPx / 2, y: height - 26 }, `${gridM} m`));
  shapes.push(svg("text", { x: width - 24, y: 18 }, "↑ N"));

  for (const station of stations.filter((s) => s.bearing_deg != null)) {
    const angle = (station.bearing_deg * Math.PI) / 180;
    const reachPx = Math.min(width + height, 500 * pxPerM);
    line("ray", x(station), y(station), x(station) + reachPx * Math.sin(angle), y(station) - reachPx * Math.cos(angle));
  }
  shapes.push(...track.map((fix) => svg("circle", { class: "track", cx: x(fix), cy: y(fix), r: 2.5 })));
  const fix = track.at(-1);
  if (fix) {
    const transform = `translate(${x(fix)} ${y(fix)}) rotate(${fix.major_bearing_deg})`;
    shapes.push(svg("ellipse", { class: "ellipse", rx: fix.minor_m * pxPerM, ry: fix.major_m * pxPerM, transform }));
    shapes.push(svg("path", { class: "fix", d: "M0-8 8 0 0 8-8 0Z", transform: `translate(${x(fix)} ${y(fix)})` }));
  }
  const isCrowded = stations.length > MOST_NAMES;
  for (const station of stations) {
    const [label, tone] = STATES[station.state];
    const place = { class: "station", "data-tone": tone, cx: x(station), cy: y(station), r: isCrowded ? 5 : 8 };
    shapes.push(svg("circle", place, svg("title", {}, `${station.name}: ${label}`)));
    if (!isCrowded) shapes.push(svg("text", { class: "name", x: x(station), y: y(station) + 20 }, station.name));
  }
  return shapes;
}

export function showPlan(stations, track) {
  const plan = byId("plan");
  const placed = stations.filter((station) => station.east_m != null);
  show(plan, { stations: placed, track, width: plan.clientWidth, height: plan.clientHeight }, draw);
}
