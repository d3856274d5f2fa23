"""Writes the files in 0.1.0/stored. It runs only on that release, which is commit 9ea9989.

It is kept to show where they came from; all input is simulated. They are never written again: a
release that changes a format adds a folder of its own.
"""

import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import patch

import numpy as np
import soundfile
import torch
from gnuradio import drodetect
from gnuradio.drodetect.assets import DEFAULT_AUDIO_MODEL
from gnuradio.drodetect.audio.mel import gru_anet_front_end
from gnuradio.drodetect.chunk import Chunk
from gnuradio.drodetect.decision.model import ModelInfo, save_model
from gnuradio.drodetect.learning.onnx_export import export_graph
from gnuradio.drodetect.learning.psd_svm import psd_front_end, save_psd_svm
from gnuradio.drodetect.outputs.alerts.messages import event_alert
from gnuradio.drodetect.outputs.alerts.webhook import WebhookSender
from gnuradio.drodetect.outputs.evidence_store import Clip, EvidenceStore
from gnuradio.drodetect.outputs.log import Log
from gnuradio.drodetect.outputs.log_reader import LogReader
from gnuradio.drodetect.recordings.folder import FolderNotes, Label
from gnuradio.drodetect.recordings.writer import RecordingWriter
from gnuradio.drodetect.rf.site import Emitter, Site
from gnuradio.drodetect.rf.survey import PsdSettings, Surveyor
from gnuradio.drodetect.simulation.flight import Flight
from gnuradio.drodetect.simulation.links import make_link
from gnuradio.drodetect.simulation.receiver import Receiver
from gnuradio.drodetect.simulation.scene import Scene

OUT = Path(__file__).with_name("0.1.0") / "stored"
START = datetime(2026, 5, 1, 12, tzinfo=UTC)
RATE_HZ, CENTER_HZ = 8e6, 5800e6


def command(*arguments):
    subprocess.run([sys.executable, "-m", "gnuradio.drodetect", *map(str, arguments)], check=True)


def sound(seed, seconds, *, drone):
    flight = Flight(-10, seconds + 10, (15, 10, 12), (10, 15, 12))
    scene = Scene(seed, seconds, drone=drone, flight=flight, wind_m_s=1)
    return np.concatenate([chunk.samples for chunk in scene.audio.chunks()]), scene.notes.array_m


def air(length, *, drone, seed=1):
    links = [make_link("analog-video", 1, snr_db=15, center_hz=CENTER_HZ + 1e6)] * drone
    return Receiver(links, RATE_HZ, seed=seed).capture(0.0, length, CENTER_HZ)


def write_recordings():
    samples, array_m = sound(1, 4, drone=True)
    notes = FolderNotes(START, True, [Label(0.0, 4.0)], array_m, {"note": "Überflug"})
    rates = {"audio_rate_hz": 16_000, "iq_rate_hz": RATE_HZ}
    with RecordingWriter(
        OUT / "features", notes, audio_channels=4, features_only=True, **rates
    ) as writer:
        writer.write_audio(Chunk(samples, 0.0))
        second = air(int(RATE_HZ), drone=True)
        writer.write_iq(Chunk(second, 0.0, center_hz=CENTER_HZ))
        for _ in range(3):
            writer.write_iq(Chunk(second))
    notes = replace(notes, labels=[Label(0.0, 3.0)], array_m=None)
    with RecordingWriter(OUT / "iq", notes, **rates) as writer:
        writer.write_audio(Chunk(samples[:8000, :1], 0.0))
        writer.write_audio(Chunk(samples[8000:16000, :1], 2.0, gap=True))
        writer.write_iq(Chunk(second[:20_000], 0.0, center_hz=CENTER_HZ))
        writer.write_iq(Chunk(air(20_000, drone=False), 0.1, center_hz=5740e6))
    return samples[:, :1], second


class SmallNetwork(torch.nn.Module):
    """Untrained, in place of a network recipe's megabytes. Its inputs and outputs are theirs."""

    def __init__(self):
        super().__init__()
        self.gru, self.out = torch.nn.GRU(40, 4, batch_first=True), torch.nn.Linear(4, 3)

    def forward(self, features):
        class_scores = self.out(self.gru(features / 100)[0].mean(1))
        return class_scores[:, 1:].logsumexp(1) - class_scores[:, 0], class_scores


def write_models(scratch):
    models = OUT / "models"
    models.mkdir()
    shutil.copy(DEFAULT_AUDIO_MODEL, models / "default.onnx")
    for seed in range(8):
        path = scratch / "sounds" / ("drone" if seed % 2 else "other") / f"{seed}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, sound(seed, 4, drone=seed % 2)[0][:, 0], 16_000)
    for name, *options in (
        ["mfcc-svm"],
        ["masked-log-mel-svm", "--front-end", "log-mel", "--mask"],
        ["pcen-svm", "--front-end", "pcen"],
    ):
        out = models / f"{name}.onnx"
        command("train", scratch / "sounds", "--recipe", "mfcc-svm", "--out", out, *options)
    # The sound of a drone stands for a site's nuisance, so that the model gains a correction.
    soundfile.write(scratch / "site.wav", sound(3, 70, drone=True)[0][:, 0], 16_000)
    command("adapt", scratch / "site.wav", "--out", models / "adapted.onnx")

    torch.manual_seed(0)
    graph = export_graph(SmallNetwork(), torch.zeros(2, 61, 40), ("score", "class_scores"))
    info = ModelInfo("gru", "audio", gru_anet_front_end().settings(), slope=10.0, threshold=-20.0)
    save_model(graph, replace(info, classes=["other", "quad", "hexa"]), models / "network.onnx")

    spectra, is_drone = [], np.arange(8) % 2 == 1
    for seed, drone in enumerate(is_drone):
        surveyor = Surveyor(RATE_HZ, "ci8", psd=PsdSettings(window_s=0.05))
        chunk = Chunk(air(500_000, drone=int(drone), seed=seed), center_hz=CENTER_HZ)
        spectra.append(next(s.psd.density_db for s in surveyor.survey([chunk]) if s.psd))
    front_end = psd_front_end(RATE_HZ, CENTER_HZ)
    save_psd_svm(np.array(spectra), is_drone, front_end, models / "psd-svm.onnx")


@patch.object(drodetect.Run, "clock_step_s", 0.0)
def write_log(samples, iq):
    """A live run with a visit and a sensor's outage, one that was killed, and a replay."""
    path, start_utc = OUT / "station" / "log.sqlite", START.timestamp()
    flight = list(drodetect.detect(OUT / "features"))
    place = drodetect.Place(47.0, 8.0, 90.0)
    runs = [
        drodetect.Run(start_utc=start_utc, station="north-gate", place=place, simulated=True),
        drodetect.Run(start_utc=start_utc + 3600, station="north-gate", place=place),
        drodetect.Run("/recordings/=flight", start_utc=start_utc + 7200, replay=True),
    ]
    for number, run in enumerate(runs, 1):
        run.id = f"{number:012x}"
    whole, killed, replay = runs
    (ended,) = (record for record in flight if isinstance(record, drodetect.Event))
    alarm = replace(ended, end_s=None)
    outage = [
        drodetect.Health("rf", "down", "unplugged", 5.0),
        drodetect.Health("audio", "degraded", "clipping", 6.0),
        drodetect.Health("rf", "ok", "", 9.0),
    ]
    for run, records in (
        (whole, [*flight, *outage]),
        (killed, [alarm if record is ended else record for record in flight]),
        (replay, flight),
    ):
        with patch("time.time", lambda run=run: run.utc(10)), Log(path, max_age_days=None) as log:
            for record in records:
                log.write(run, record)
            if run is whole:
                store = EvidenceStore(path.with_name("evidence"), log, run, print)
                store.save_sound(alarm, Clip(samples[:32_000], 16_000, 0.0))
                store.save_iq(alarm, Clip(iq[:20_000], RATE_HZ, alarm.alarm_s, CENTER_HZ))
                store.close(60)
    with LogReader(path) as log, patch("time.time", lambda: killed.utc(-60)):
        list(log.query("UPDATE runs SET ended = 0 WHERE id = :id", id=killed.id))
        log.mark(whole.event_id(1), "true", 'Über dem Tor, "low"')
        log.mark(replay.event_id(1), "false", "=1+1")
        log.silence(1800, "own flight")
    with patch("time.time", lambda: whole.utc(ended.end_s)):
        webhook = WebhookSender("http://127.0.0.1:8080/drones", log_path=path)
        webhook.put(event_alert(whole, alarm))
        webhook.put(event_alert(whole, ended))
        webhook.close()


if __name__ == "__main__":
    OUT.mkdir(parents=True, exist_ok=True)
    write_log(*write_recordings())
    with tempfile.TemporaryDirectory() as folder:
        write_models(Path(folder))
    Site((Emitter("analog-video", CENTER_HZ + 1e6, -20.0),)).save(OUT / "emitters.json")
    rule = drodetect.FusionRule(0.5, 2.0, 3.0, 1.0, 2.5)
    rule.save(OUT / "fusion.json", {"false_alarms_per_hour": 1.0, "visits": 3, "missed": 0})
