"""One way to cut and score sound: training, evaluation and adaptation see what `detect` sees."""

import json

import numpy as np
import pytest
import soundfile
from gnuradio import drodetect
from gnuradio.drodetect.assets import DEFAULT_AUDIO_MODEL
from gnuradio.drodetect.audio import rotor_lines
from gnuradio.drodetect.audio.windows import Windower
from gnuradio.drodetect.chunk import Chunk
from gnuradio.drodetect.decision.audio_scorer import AudioScorer, front_end_of
from gnuradio.drodetect.decision.model import load_model
from gnuradio.drodetect.learning.adapt.excerpts import Excerpt, ExcerptScorer
from gnuradio.drodetect.learning.data.examples import sound_examples
from gnuradio.drodetect.learning.data.sensor_data import sound_windows
from gnuradio.drodetect.recordings.folder import AUDIO_FILE, AUDIO_TIMES_FILE, NOTES_FILE
from gnuradio.drodetect.recordings.manifest import read_data_set
from gnuradio.drodetect.recordings.recording import open_recording
from gnuradio.drodetect.recordings.scoring import score_recording
from hypothesis import given
from hypothesis import strategies as st
from support_core import RATE, sound, write_sound


@pytest.fixture(scope="module")
def torn(tmp_path_factory):
    """Stereo at 22.05 kHz, with short holes that add up to a long one, and a run of only 1 s."""
    folder = tmp_path_factory.mktemp("set") / "torn"
    folder.mkdir()
    rate, holes_s = 22_050, {0: 5.0, 2: 0.3, 3: 0.3, 5: 0.3, 9: 20.0, 10: 3.0}
    soundfile.write(folder / AUDIO_FILE, np.outer(sound(15, [(4, 8)], rate), [0, 1]), rate)
    anchors = [
        {"frame": played_s * rate, "time_s": played_s + lost_s, "gap": True}
        for played_s, lost_s in zip(holes_s, np.cumsum([*holes_s.values()]), strict=True)
    ]
    (folder / AUDIO_TIMES_FILE).write_text(json.dumps({"anchors": anchors}))
    (folder / NOTES_FILE).write_text('{"format_version": 1, "labels": []}')
    return folder


def detected(path, model):
    records = drodetect.detect(path, audio_model=model)
    return rows_of(record for record in records if isinstance(record, drodetect.Window))


def rows_of(windows):
    return np.array([(window.start_s, window.end_s, window.score) for window in windows])


@pytest.mark.parametrize("overlapping", [False, True])
def test_training_evaluating_and_adapting_see_the_windows_of_detect(torn, tone_model, overlapping):
    model = load_model(DEFAULT_AUDIO_MODEL if overlapping else tone_model)
    front_end, expected = front_end_of(model), detected(torn, model.path)
    assert len(expected) == (23 if overlapping else 7)

    trained = [
        np.column_stack([batch.spans_s, model.scores(front_end.features(batch.samples))])
        for batch in sound_windows(torn, front_end)
    ]
    evaluated = rows_of(score_recording(open_recording(torn), "audio", model.path))
    adapted = ExcerptScorer(model, 0).score([Excerpt(torn)])
    for rows in (np.vstack(trained), evaluated, np.column_stack([adapted.spans_s, adapted.scores])):
        np.testing.assert_array_equal(rows[:, :2], expected[:, :2])
        np.testing.assert_allclose(rows[:, 2], expected[:, 2], atol=1e-3)


def test_training_examples_score_as_detect_does(torn, tone_model):
    model = load_model(tone_model)
    examples = sound_examples(read_data_set(torn.parent), front_end_of(model))
    scores = model.scores(examples.features)
    np.testing.assert_allclose(scores, detected(torn, tone_model)[:, 2], atol=1e-3)


def test_a_span_is_cut_as_if_it_were_the_whole_recording(tmp_path, tone_model):
    path = write_sound(tmp_path / "long.wav", 40, subtype="FLOAT")
    batches = list(sound_windows(path, front_end_of(load_model(tone_model)), span_s=(15.25, 21.5)))
    assert np.vstack([batch.spans_s for batch in batches])[:, 0].tolist() == [15.25, 17.25, 19.25]
    samples = np.concatenate([batch.samples for batch in batches])
    np.testing.assert_array_equal(samples, sound(40)[round(15.25 * RATE) : round(21.25 * RATE)])


@given(st.integers(0, 6 * RATE), st.lists(st.integers(0, 6 * RATE), max_size=6))
def test_each_window_holds_the_samples_of_its_span(count, cuts):
    sizes = rotor_lines.RotorLineFrontEnd(window_s=3.0, first_s=2.0)
    ramp = np.arange(count, dtype=np.float32)
    batches = Windower(sizes, RATE).cut(map(Chunk, np.split(ramp[:, None], sorted(cuts))))
    windows = [batch.windows(index, index + 1) for batch in batches for index in range(len(batch))]
    ends = list(range(2 * RATE, count + 1, RATE // 2)) or [count] * (count >= RATE // 2)
    assert len(windows) == len(ends)
    for window, end in zip(windows, ends, strict=True):
        start = max(end - 3 * RATE, 0)
        np.testing.assert_array_equal(window.samples, ramp[start:end])
        np.testing.assert_allclose(window.spans_s[0] * RATE, (start, end), atol=0.01)


def test_live_sound_has_each_frame_transformed_once(monkeypatch):
    counts, spectra = [], rotor_lines.spectra

    def counted(samples):
        counts.append(len(result := spectra(samples)))
        return result

    monkeypatch.setattr(rotor_lines, "spectra", counted)
    chunks = map(Chunk, np.split(sound(10)[:, None], 100))
    assert len(list(AudioScorer(load_model(DEFAULT_AUDIO_MODEL), RATE).score(chunks))) == 17
    assert sum(counts) == rotor_lines.frame_count(10)
