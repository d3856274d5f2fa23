"""Times what users call, on small and large inputs. Run it on an idle machine.

python benchmarks/interfaces.py [AUDIO_MODEL]
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from gnuradio import blocks, drodetect, gr
from gnuradio.drodetect.simulation.rotors import Airframe, Multirotor

RATE = 16_000
CLIPS, CLIP_S = 1000, 5
MODEL = sys.argv[1] if sys.argv[1:] else ""


def command(label: str, *arguments: object, seconds: float = 0, rounds: int = 1) -> float:
    """Print the best wall time, with its CPU time and its largest process's peak memory."""
    results = []
    if MODEL and arguments[0] == "detect":
        arguments = (*arguments, "--audio-model", MODEL)
    for _ in range(rounds):
        began = time.perf_counter()
        # GNU time's own small image is what forks, so the peak is not this process's.
        line = ["time", "-f", "%U %S %M", sys.executable, "-m", "gnuradio.drodetect", *arguments]
        report = subprocess.run(
            list(map(str, line)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True
        )
        user_s, system_s, peak_kb = map(float, report.stderr.split()[-3:])
        results.append((time.perf_counter() - began, user_s + system_s, peak_kb / 1e3))
    wall_s, cpu_s, peak_mb = min(results)
    pace = f"{seconds / wall_s:7.1f}x real time" if seconds else ""
    print(f"{label:44} {wall_s:6.2f} s {cpu_s:6.2f} CPU-s {peak_mb:4.0f} MB {pace}", flush=True)
    return wall_s


def call(label: str, seconds: float, work: Callable[[], object], rounds: int = 1) -> None:
    results = []
    for _ in range(rounds):
        began, cpu_began = time.perf_counter(), time.process_time()
        work()
        results.append((time.perf_counter() - began, time.process_time() - cpu_began))
    wall_s, cpu_s = min(results)
    pace = f"{seconds / wall_s:7.1f}x real time"
    print(f"{label:44} {wall_s:6.3f} s {cpu_s:6.3f} CPU-s {'':7} {pace}", flush=True)


def write_sound(path: Path, seconds: int, rate: int = RATE, channels: int = 1) -> Path:
    """Ten seconds of a drone and then fifty of noise, over and over."""
    minute = np.random.default_rng(0).normal(0, 0.01, (60 * rate, channels))
    minute[: 10 * rate] += 0.05 * Multirotor(Airframe(), rate, 0).read(10 * rate)[:, None]
    with soundfile.SoundFile(path, "w", rate, channels) as file:
        for done_s in range(0, seconds, 60):
            file.write(minute[: (seconds - done_s) * rate])
    return path


def flowgraph(source: object, chain: object) -> None:
    """As Companion wires it."""
    top, fusion = gr.top_block(), drodetect.fusion(patience_s=0)
    top.connect(source, chain)
    top.msg_connect(chain, "scores", fusion, "in")
    drodetect.run(top)


def time_audio(folder: Path) -> None:
    command("detect, 10 s clip", "detect", write_sound(folder / "10.wav", 10), rounds=5)
    for seconds in (CLIPS * CLIP_S // 10, CLIPS * CLIP_S):
        path = write_sound(folder / f"{seconds}.wav", seconds)
        command(f"detect, one file of {seconds} s", "detect", path, "--json", seconds=seconds)
    command("  with --log", "detect", path, "--log", folder / "log.db", seconds=seconds)
    for seconds in (1, CLIP_S):
        clip, clips = write_sound(folder / "clip.wav", seconds), folder / f"clips-{seconds}"
        clips.mkdir()
        for index in range(CLIPS):
            shutil.copy(clip, clips / f"{index}.wav")
        label = f"detect, {CLIPS} clips of {seconds} s"
        command(label, "detect", clips, "--json", seconds=CLIPS * seconds)
    stereo = write_sound(folder / "stereo.flac", 500, 48_000, 2)
    command("detect, 500 s of 48 kHz stereo FLAC", "detect", stereo, seconds=500)
    six = write_sound(folder / "six.wav", 500, channels=6)
    command(
        "detect, 500 s of 6 channels, with bearing", "detect", six, "--array=respeaker", seconds=500
    )
    for name, ending in (("export", "csv"), ("report", "html")):
        arguments = name, folder / "log.db", "--out", folder / f"log.{ending}"
        command(f"{name} on that log", *arguments, rounds=5)

    for seconds, rounds in ((1, 20), (10, 10), (500, 3)):
        path = write_sound(folder / "call.wav", seconds)
        detect = partial(drodetect.detect, path, audio_model=MODEL)
        call(f"drodetect.detect(), {seconds} s", seconds, detect, rounds)
    source = blocks.wavfile_source(str(folder / "500.wav"))
    call(
        "wavfile_source, audio_chain, fusion",
        500,
        lambda: flowgraph(source, drodetect.audio_chain(RATE, model=MODEL)),
    )


def time_radio(folder: Path) -> None:
    for seconds in (4, 40):
        scene = folder / f"scene-{seconds}"
        arguments = "--out", scene, "--seconds", seconds, "--seed", 77
        command(f"simulate, {seconds} s at 10 MS/s", "simulate", *arguments, seconds=seconds)
        command("  detect on it", "detect", scene, "--json", seconds=seconds)
    source = blocks.file_source(2, str(scene / "rf.sigmf-data"))
    call(
        "file_source, rf_chain, fusion",
        40,
        lambda: flowgraph(source, drodetect.rf_chain(10e6, "ci8")),
    )
    command("demo", "demo", "--out", folder / "demo")


if __name__ == "__main__":
    print(f"{len(os.sched_getaffinity(0))} cores")
    command("--help", "--help", rounds=5)
    command("detect --help", "detect", "--help", rounds=5)
    with tempfile.TemporaryDirectory() as scratch:
        time_audio(Path(scratch))
        time_radio(Path(scratch))
