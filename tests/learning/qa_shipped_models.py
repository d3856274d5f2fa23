"""The papers' models as they ship."""

import numpy as np
import pytest
from gnuradio.drodetect.assets import MODELS
from gnuradio.drodetect.audio.front_end import build_front_end
from gnuradio.drodetect.decision.model import load_model
from gnuradio.drodetect.learning.data.duplicates import distinct
from gnuradio.drodetect.recordings.audio_file import read_mono
from gnuradio.drodetect.recordings.manifest import read_data_set


@pytest.mark.parametrize("name", ["mfcc-svm", "gru-anet"])
def test_a_papers_model_knows_its_own_data_and_says_so(data, name):
    model = load_model(MODELS / f"{name}.onnx", sensor="audio")
    front_end = build_front_end(model.info.front_end)
    items = distinct(read_data_set(data / "audio", ["source=al-emadi"])[::50], "audio", print)
    detected = {"drone": [], "other": []}
    for item in items:
        features = front_end.features(read_mono(item.path, front_end.sample_rate_hz))
        detected[item.label].extend(model.scores(features) >= model.info.threshold)
    assert np.mean(detected["drone"]) > 0.5 and np.mean(detected["other"]) < 0.05
    heard = [item.fingerprint in model.info.training["fingerprints"] for item in items]
    assert model.info.recipe == name and np.mean(heard) > 0.9
