// The site with north up: stations and their bearings, where those cross, and drones with their pilots.

import { address, byId, dateText, now, request, show, STATES, svg } from "./common.js";

const MOST_NAMES = 40;
const MARGIN_PX = 34;
const DEGREE_M = 111_200;
let site = null;
let tracks = { is_live: false, incidents: [], drones: [] };
let zoom = 1;
let isFetching = false;

const pointOf = (thing, prefix = "") => [thing[`${prefix}latitude_deg`], thing[`${prefix}longitude_deg`]];
const isPlaced = (point) => point.every((degrees) => degrees != null && Math.abs(degrees) <= 180);

/** The largest of 1, 2 and 5 times a power of ten that is no more than `metres`. */
function roundLength(metres) {
  const decade = 10 ** Math.floor(Math.log10(metres));
  return decade * [5, 2, 1].find((step) => step * decade <= metres * 1.001);
}

/** Fits the points into the box. Zooming closes in on the focus. */
function projection(points, focus, width, height) {
  const [north, east] = points[0];
  const eastM = DEGREE_M * Math.cos((north * Math.PI) / 180);
  const metres = ([latitude, longitude]) => [(((longitude - east + 540) % 360) - 180) * eastM, (north - latitude) * DEGREE_M];
  const all = points.map(metres);
  const [across, down] = [width, height].map((sidePx, axis) => {
    const [least, most] = [Math.min, Math.max].map((pick) => all.reduce((so, at) => pick(so, at[axis]), all[0][axis]));
    const middle = zoom > 1 && focus ? metres(focus)[axis] : (least + most) / 2;
    return { middle, pxPerM: (sidePx - 2 * MARGIN_PX) / Math.max(most - least, 100) };
  });
  const pxPerM = zoom * Math.min(across.pxPerM, down.pxPerM);
  const place = (point) => metres(point).map((m, axis) => [width, height][axis] / 2 + (m - [across, down][axis].middle) * pxPerM);
  return { place, pxPerM };
}

function draw({ stations, points, width, height }) {
  const latest = tracks.drones[0]?.track.at(-1) ?? tracks.incidents[0]?.fixes.at(-1);
  const { place, pxPerM } = projection(points, latest && pointOf(latest), width, height);
  const at = (point, turnDeg = 0) => `translate(${place(point)}) rotate(${turnDeg})`;
  const label = (point, text, below = 18) => svg("text", { transform: at(point), y: below }, text);
  const line = (kind, x1, y1, x2, y2) => svg("line", { class: kind, x1, y1, x2, y2 });
  const shapes = [];

  if (site?.bounds_deg) {
    const [south, west, north, east] = site.bounds_deg;
    const [[x, y], [right, bottom]] = [place([north, west]), place([south, east])];
    shapes.push(svg("image", { href: "/api/map/picture", x, y, width: right - x, height: bottom - y, preserveAspectRatio: "none" }));
  }
  for (const { name, is_area: isArea, points: path } of site?.shapes ?? []) {
    const middle = [0, 1].map((axis) => path.reduce((sum, point) => sum + point[axis], 0) / path.length);
    shapes.push(path.length === 1 ? svg("circle", { class: "site", transform: at(middle), r: 3 })
      : svg("polyline", { class: `site${isArea ? " area" : ""}`, points: path.map(place).join(" ") }));
    if (name && site.shapes.length <= MOST_NAMES) shapes.push(label(middle, name, path.length === 1 ? 12 : 0));
  }
  const gridM = roundLength(Math.min(130, width / 4) / pxPerM);
  const gridPx = gridM * pxPerM;
  for (let x = (width / 2) % gridPx; x < width; x += gridPx) shapes.push(line("grid", x, 0, x, height));
  for (let y = (height / 2) % gridPx; y < height; y += gridPx) shapes.push(line("grid", 0, y, width, y));
  shapes.push(line("ruler", 14, height - 12, 14 + gridPx, height - 12), svg("text", { x: width - 22, y: 16 }, "↑ N"),
    svg("text", { class: "scale", x: 14 + gridPx / 2, y: height - 24 }, gridM < 1000 ? `${gridM} m` : `${gridM / 1000} km`));

  // What is over is grey and hollow, and has no ellipse.
  const tone = tracks.is_live ? "alarm" : "idle";
  for (const { point, bearingDeg } of stations.filter((station) => station.bearingDeg != null)) {
    const ray = { class: "ray", "data-tone": tone, transform: at(point, bearingDeg), y2: -Math.min(width + height, 500 * pxPerM) };
    shapes.push(svg("line", ray));
  }
  for (const { fixes } of tracks.incidents.filter((incident) => incident.fixes.length)) {
    const fix = fixes.at(-1);
    const transform = at(pointOf(fix), fix.major_bearing_deg);
    shapes.push(svg("g", { "data-tone": tone },
      fixes.map((each) => svg("circle", { class: "crossing", transform: at(pointOf(each)), r: 2.5 })),
      tracks.is_live && svg("ellipse", { class: "ellipse", rx: fix.minor_m * pxPerM, ry: fix.major_m * pxPerM, transform }),
      svg("path", { class: "marker", d: "M0-8 8 0 0 8-8 0Z", transform: at(pointOf(fix)) })));
  }
  for (const { name, state, point } of stations) {
    const [word, stationTone] = STATES[state];
    const circle = { class: "station", "data-tone": stationTone, transform: at(point), r: stations.length > MOST_NAMES ? 5 : 8 };
    shapes.push(svg("circle", circle, svg("title", {}, `${name}: ${word}`)), stations.length <= MOST_NAMES && label(point, name));
  }
  for (const { drone: { sighting: said, friendly, distant }, track } of tracks.drones) {
    const [path, pilot] = [track.map((each) => pointOf(each)).filter(isPlaced), pointOf(said, "operator_")];
    shapes.push(svg("g", { "data-tone": tracks.is_live && (friendly || distant) ? "good" : tone },
      path.length && [
        svg("polyline", { class: "track", points: path.map(place).join(" ") }),
        svg("path", { class: "marker", d: "M0-10 8 8 0 4-8 8Z", transform: at(path.at(-1), said.track_deg ?? 0) }),
        svg("text", { class: "beside", transform: at(path.at(-1)), x: 14 }, (said.model ?? said.serial ?? "drone").slice(0, 24)),
      ],
      isPlaced(pilot) && [svg("path", { class: "marker pilot", d: "M-5-5H5V5H-5Z", transform: at(pilot) }), label(pilot, "pilot", 15)]));
  }
  return shapes;
}

/** Returns whether there is anything to put on a map. */
export function showMap() {
  const chosen = address.get("incident");
  const stations = now.stations.map(({ name, state, place, direction }) => {
    const logged = tracks.incidents.find((incident) => !incident.fixes.length)?.bearings[name];
    const bearingDeg = tracks.is_live ? direction?.bearing_deg : logged;
    return { name, state, point: pointOf(place), bearingDeg: typeof bearingDeg === "number" ? bearingDeg : null };
  }).filter((station) => isPlaced(station.point));
  // A far drone would shrink the site to a dot, so it is left to the zoom.
  const near = tracks.drones.filter(({ drone }) => !drone.distant);
  const points = [
    ...stations.map((station) => station.point),
    ...tracks.incidents.flatMap((incident) => incident.fixes.map((fix) => pointOf(fix))),
    ...near.flatMap(({ drone, track }) => [...track.map((each) => pointOf(each)), pointOf(drone.sighting, "operator_")]),
    ...(site?.bounds_deg ? [site.bounds_deg.slice(0, 2), site.bounds_deg.slice(2)] : site?.shapes.flatMap((shape) => shape.points) ?? []),
  ].filter(isPlaced);
  byId("map-panel").hidden = !points.length;
  if (!points.length) return false;

  const [past] = tracks.is_live ? [] : tracks.incidents;
  const crossed = tracks.incidents.some((incident) => incident.fixes.length);
  show(byId("map-note"), past ? `${past.state === "ended" ? "Over" : "Cut short"}: ${dateText(past.alarm_utc)}` : crossed ? "The ellipse holds the drone 95 times in 100" : "");
  byId("map-now").hidden = !chosen;
  const size = { width: byId("map").clientWidth, height: byId("map").clientHeight };
  show(byId("map"), [stations, tracks, zoom, size, Boolean(site)], () => draw({ stations, points, ...size }));
  return true;
}

export async function refreshTracks() {
  if (isFetching) return;
  isFetching = true;
  tracks = await request(`/api/tracks?${new URLSearchParams({ incident: address.get("incident") })}`).catch(() => tracks);
  isFetching = false;
}

addEventListener("popstate", refreshTracks);
byId("map-now").onclick = () => address.set({ incident: "" });
byId("zoom-in").onclick = () => (zoom = Math.min(zoom * 2, 1024));
byId("zoom-out").onclick = () => (zoom = Math.max(zoom / 2, 1 / 256));
setInterval(() => document.hidden || refreshTracks(), 1000);
request("/api/map").then((found) => (site = found), () => null);
