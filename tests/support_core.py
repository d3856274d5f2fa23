"""A small model that calls a 1 kHz tone a drone, and sounds for it."""

import numpy as np
import soundfile
from gnuradio.drodetect.audio.mel import drodetect_front_end
from gnuradio.drodetect.decision.model import ModelInfo, save_model
from gnuradio.drodetect.learning.recipes.svm import Svm

RATE = 16_000


def sound(seconds, tone_spans=(), rate=RATE, seed=0):
    """Noise, with a tone during each (start_s, end_s)."""
    time_s = np.arange(round(seconds * rate)) / rate
    samples = np.random.default_rng(seed).normal(0, 0.02, len(time_s))
    for start_s, end_s in tone_spans:
        samples += (
            0.3 * np.sin(2 * np.pi * 1000 * time_s) * ((time_s >= start_s) & (time_s < end_s))
        )
    return samples.astype(np.float32)


def write_sound(path, seconds, tone_spans=(), **options):
    soundfile.write(path, sound(seconds, tone_spans), RATE, **options)
    return path


def save_tone_model(path):
    """Its windows are 2 s long and do not overlap."""
    front_end = drodetect_front_end(RATE)
    features = front_end.features(sound(40, [(20, 40)], seed=1))
    svm = Svm(features, np.arange(len(features)) >= 10, kernel="linear")
    save_model(svm.graph(), ModelInfo("mfcc-svm", "audio", front_end.settings(), slope=3.0), path)
    return path
