// The sound and the notification, which go on until someone acknowledges them.

import { byId, capital, dateText, nameList, now, plural, request, sensorName, show, timeText } from "./common.js";

const speaker = new AudioContext();
const [voice, wobble] = [new OscillatorNode(speaker, { type: "triangle" }), new OscillatorNode(speaker, { type: "square" })];
const volume = new GainNode(speaker, { gain: 0 });
// The wobble is an oscillator too, because browsers slow the timers of a hidden tab.
wobble.connect(new GainNode(speaker, { gain: 130 })).connect(voice.frequency);
voice.connect(volume).connect(speaker.destination);
voice.start();
wobble.start();

const keyOf = (alarm) => (alarm.part === null ? alarm.subject : `${alarm.subject} ${alarm.since_utc}`);
const heardHere = new Set(); // In case the log cannot take the acknowledgement.
let ringing = [];
let notified = [];
let notification = null;
let failure = "";

function summary(alarms) {
  const drones = alarms.filter((alarm) => alarm.part === null);
  const outages = alarms.filter((alarm) => alarm.part !== null).map(({ station, part }) =>
    [(now.is_hub || !part) && station, sensorName(part)].filter(Boolean).join(" "));
  const count = drones.length > 1 ? `${plural(drones.length, "alarm")}, the last` : "alarm";
  const lastUtc = Math.max(...drones.map((alarm) => alarm.since_utc));
  return capital([
    drones.length && `drone ${count} at ${(now.now_utc - lastUtc < 3600 ? timeText : dateText)(lastUtc)}`,
    outages.length && `down: ${nameList(outages)}`,
  ].filter(Boolean).join("; "));
}

function notify(text) {
  notification?.close();
  try {
    const options = { body: text, tag: "drodetect", renotify: true, requireInteraction: true };
    notification = text ? Object.assign(new Notification("drodetect", options), { onclick: () => focus() }) : null;
  } catch {
    // Phones and pages without TLS have no such notifications.
  }
}

export function showAlarms(alarms) {
  ringing = alarms.filter((alarm) => !alarm.acknowledged_utc && !heardHere.has(keyOf(alarm)));
  const isDrone = ringing.some((alarm) => alarm.part === null);
  [voice.frequency.value, wobble.frequency.value] = isDrone ? [830, 2.5] : [400, 0.7];
  volume.gain.value = ringing.length ? 0.5 : 0;
  const keys = ringing.map(keyOf);
  if (keys.some((key) => !notified.includes(key)) || (notified.length && !keys.length)) notify(summary(ringing));
  notified = keys;

  const answeredUtc = Math.max(0, ...alarms.map((alarm) => alarm.acknowledged_utc ?? 0));
  const answered = answeredUtc ? `Acknowledged at ${timeText(answeredUtc)}.` : alarms.length ? failure : "";
  const isInBanner = now.state === "drone" && isDrone && ringing.length === 1;
  show(byId("ringing"), ringing.length ? `${isInBanner ? "" : `${summary(ringing)}. `}Not acknowledged.` : answered);
  byId("acknowledge").hidden = !ringing.length;
  const canAsk = isSecureContext && window.Notification?.permission === "default";
  byId("sound").hidden = speaker.state === "running" && !canAsk;
  show(byId("sound"), speaker.state === "running" ? "Allow notifications" : "Turn the alarm sound on");
}

byId("acknowledge").onclick = async () => {
  for (const alarm of ringing) heardHere.add(keyOf(alarm));
  failure = await request("/api/acknowledge", { names: ringing.map((alarm) => alarm.subject) }).then(
    () => "", () => "Quiet here, but the acknowledgement could not be logged.");
};
byId("sound").onclick = () => window.Notification?.requestPermission();
// A browser stays silent until the page has been touched.
for (const gesture of ["click", "keydown"]) addEventListener(gesture, () => speaker.resume());
