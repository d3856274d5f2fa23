"""Manifests and folders, duplicates, features and splits."""

import gc
import itertools
import os
import shutil
import threading
import time
import tracemalloc
from collections import Counter

import numpy as np
import pytest
import soundfile
from gnuradio.drodetect.audio.mel import drodetect_front_end, gru_anet_front_end
from gnuradio.drodetect.chunk import Chunk
from gnuradio.drodetect.decision.model import load_model
from gnuradio.drodetect.errors import InputError
from gnuradio.drodetect.learning.data import examples
from gnuradio.drodetect.learning.data.cache import cached
from gnuradio.drodetect.learning.data.duplicates import distinct
from gnuradio.drodetect.learning.data.examples import sound_examples
from gnuradio.drodetect.learning.data.splits import round_robin_folds, split_shares
from gnuradio.drodetect.learning.progress import interruptible, on_all_cores
from gnuradio.drodetect.recordings.audio_file import AudioFile
from gnuradio.drodetect.recordings.folder import FolderNotes, Label
from gnuradio.drodetect.recordings.manifest import join_pieces, read_data_set, select
from gnuradio.drodetect.recordings.writer import RecordingWriter
from hypothesis import given
from hypothesis import strategies as st
from support_learning import RATE, run, sound, write_sound


def test_manifest_as_a_windows_spreadsheet_saves_it(tmp_path):
    write_sound(tmp_path / "día 1" / "a.wav", 1, 0)
    write_sound(tmp_path / "b.wav", 1, 1)
    text = "Path;Label;Group\r\ndía 1\\a.wav; Drone ;x\r\n;;\r\nb.wav;FALSE;\r\n"
    (tmp_path / "m.csv").write_bytes(text.encode("utf-8-sig"))
    items = read_data_set(tmp_path / "m.csv")
    assert [(i.path.name, i.label, i.group) for i in items] == [
        ("a.wav", "drone", "x"),
        ("b.wav", "other", "b.wav"),
    ]


@pytest.mark.parametrize(
    "text, cause",
    [
        ("path,label\na.wav,dorne", "line 2: the label should be drone or other"),
        ("path,label\na.wav,", "line 2: the label should be"),
        ("path,label\na.wav,drone\nb.wav,other", "line 3: no such file"),
        ("path,label\n", "lists no recordings"),
        ("file,class\na.wav,drone", "path, label"),
    ],
)
def test_bad_manifests_name_the_cause(tmp_path, text, cause):
    write_sound(tmp_path / "a.wav", 1, 0)
    (tmp_path / "m.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_data_set(tmp_path / "m.csv")


def test_al_emadi_as_cloned_keeps_clips_whole_and_counts_them_once(tmp_path):
    files = {
        "B_S2_D1_067-bebop_000_": ("bebop_1", "drone", "bebop", "B_S2_D1_067"),
        "B_S2_D1_067-bebop_001_": ("bebop_1", "drone", "bebop", "B_S2_D1_067"),
        "Membo_0_000-membo_003_": ("membo_1", "drone", "mambo", "Membo_0_000"),
        "extra_membo_D2_2000": ("membo_1", "drone", "mambo", "extra_membo_D2"),
        "1-101296-A-190": ("unknown", "other", "", "101296"),
        "1-101296-B-191": ("unknown", "other", "", "101296"),
    }
    for seed, (name, (folder, label, _, _)) in enumerate(files.items()):
        binary = "yes_drone" if label == "drone" else "unknown"
        write_sound(tmp_path / "Binary_Drone_Audio" / binary / f"{name}.wav", 1, seed)
        write_sound(tmp_path / "Multiclass_Drone_Audio" / folder / f"{name}.wav", 1, seed)
    said = []
    items = distinct(read_data_set(tmp_path), "audio", said.append)
    assert {i.path.stem: (i.label, i.kind, i.group) for i in items} == {
        name: fields[1:] for name, fields in files.items()
    }
    assert "6 exact duplicates" in said[0]
    assert len(sound_examples(items, drodetect_front_end(RATE)).features) == 6


def test_a_folder_of_unknown_class_is_not_guessed(tmp_path):
    write_sound(tmp_path / "drone" / "mavic" / "a.wav", 1, 0)
    assert [(i.label, i.kind) for i in read_data_set(tmp_path)] == [("drone", "mavic")]
    write_sound(tmp_path / "phantom" / "b.wav", 1, 1)
    with pytest.raises(InputError, match=r"b\.wav: has no labels"):
        read_data_set(tmp_path)


def test_duplicates_are_found_across_containers_and_disputed_ones_dropped(tmp_path):
    first = write_sound(tmp_path / "drone" / "a.wav", 1, 0)
    soundfile.write(tmp_path / "drone" / "b.flac", soundfile.read(first, dtype="int16")[0], RATE)
    shutil.copy(write_sound(tmp_path / "other" / "c.wav", 1, 1), tmp_path / "drone" / "c.wav")
    write_sound(tmp_path / "other" / "d.wav", 1, 2)
    said = []
    items = distinct(read_data_set(tmp_path), "audio", said.append)
    assert [item.path.name for item in items] == ["a.wav", "d.wav"]
    assert "b.flac" in said[0] and "different labels" in said[1]


def test_selection_and_pieces(tmp_path):
    for seed, name in enumerate(["drone/x_1", "other/x_2", "other/y_1"]):
        write_sound(tmp_path / f"{name}.wav", 1, seed)
    items = join_pieces(read_data_set(tmp_path), "^[^_]+")
    assert items[0].group == items[1].group != items[2].group
    assert select(items, ["label=other"], [f"group={items[0].group}"]) == items[2:]
    with pytest.raises(InputError, match="no label is 'drome'"):
        select(items, [], ["label=drome"])


def test_spans_follow_the_clock_across_a_gap(tmp_path):
    notes = FolderNotes(labels=[Label(12, 14)])
    with RecordingWriter(tmp_path / "day", notes, audio_rate_hz=RATE) as writer:
        writer.write_audio(Chunk(sound(3, 0)[:, None]))
        writer.write_audio(Chunk(sound(5, 1)[:, None], time_s=10.0, gap=True))
    found = sound_examples(read_data_set(tmp_path), gru_anet_front_end())
    assert found.is_drone.tolist() == [0, 0, 0, 0, 0, 1, 1, 0]


def test_an_unlabelled_recording_folder_is_refused(tmp_path):
    with RecordingWriter(tmp_path / "day", FolderNotes(), audio_rate_hz=RATE) as writer:
        writer.write_audio(Chunk(sound(1, 0)[:, None]))
    with pytest.raises(InputError, match="has no labels"):
        read_data_set(tmp_path)


def test_features_are_cached_until_the_file_changes(tmp_path, monkeypatch):
    path, front_end = write_sound(tmp_path / "drone" / "a.wav", 3.6, 0), gru_anet_front_end()
    items = read_data_set(tmp_path)
    assert len(sound_examples(items, front_end, with_tail=True).features) == 4
    first = sound_examples(items, front_end).features
    with monkeypatch.context() as patch:
        patch.delattr(examples, "sound_windows")
        np.testing.assert_array_equal(sound_examples(items, front_end).features, first)
    write_sound(path, 2, 1)
    assert len(sound_examples(items, front_end).features) == 2


@pytest.mark.parametrize("front_end", [drodetect_front_end(RATE), gru_anet_front_end()])
def test_a_long_recording_is_never_whole_in_memory(tmp_path, front_end):
    (tmp_path / "other").mkdir()
    samples = np.tile(sound(10, 0), 120)
    soundfile.write(tmp_path / "other" / "long.wav", samples, RATE)
    tracemalloc.start()
    found = sound_examples(read_data_set(tmp_path), front_end)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(found.features) == 1200 / front_end.window_s
    assert peak_bytes < 10e6 < samples.nbytes
    expected = front_end.features(samples[-20 * RATE :])
    np.testing.assert_allclose(found.features[-len(expected) :], expected, atol=0.1)


UNITS = st.lists(st.integers(1, 40), min_size=3, max_size=12)


@given(UNITS, UNITS, st.integers(0, 3), st.integers(0, 99))
def test_every_split_keeps_units_whole_and_has_both_classes(drones, others, shared, seed):
    sizes = [*drones, *others]
    names = [f"d{i}" for i in range(len(drones))]
    names += [f"{'d' if i < shared else 'o'}{i}" for i in range(len(others))]
    units = np.repeat(names, sizes)
    classes = np.repeat(["drone"] * len(drones) + ["other"] * len(others), sizes)
    folds = round_robin_folds(units, classes == "drone", 3, seed)
    for parts in (
        split_shares(units, classes, (0.7, 0.15, 0.15), seed),
        [np.flatnonzero(folds == fold) for fold in range(3)],
    ):
        assert sorted(np.concatenate(parts)) == list(range(len(units)))
        assert sum(len(set(units[rows])) for rows in parts) == len(set(units))
        assert all(set(classes[rows]) == {"drone", "other"} for rows in parts)


def test_many_small_units_meet_their_shares():
    units = np.repeat(np.arange(400), 5).astype(str)
    classes = np.repeat(["drone", "other"], [500, 1500])
    parts = split_shares(units, classes, (0.7, 0.15, 0.15), 0)
    drones = [(classes[rows] == "drone").sum() for rows in parts]
    np.testing.assert_allclose(drones, [350, 75, 75], atol=5)
    np.testing.assert_allclose(list(map(len, parts)), [1400, 300, 300], atol=10)


def test_a_first_train_decodes_each_file_once_and_learns_the_same(tmp_path, monkeypatch):
    for number in range(8):
        name = f"{'drone' if number % 2 else 'other'}/{number}"
        wav = write_sound(tmp_path / "wav" / f"{name}.wav", 4, number, "low" * (number % 2))
        (flac := tmp_path / "flac" / f"{name}.flac").parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(flac, soundfile.read(wav, dtype="int16")[0], RATE)
    decoded, chunks = Counter(), AudioFile.chunks
    monkeypatch.setattr(AudioFile, "chunks", lambda f: decoded.update([f.path]) or chunks(f))
    scores = []
    for form in ("wav", "flac"):
        run("train", tmp_path / form, "--recipe=mfcc-svm", "--mask", "--out", tmp_path / "m.onnx")
        scores.append(load_model(tmp_path / "m.onnx").info.intercept)
    assert [count for path, count in decoded.items() if path.suffix == ".flac"] == [1] * 8
    assert scores[0] == scores[1]


def test_work_on_all_cores_keeps_its_order_and_stops_at_a_failure(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1})
    both, begun = threading.Barrier(2, timeout=30), threading.Event()
    assert on_all_cores(lambda n: (both.wait(), n)[1], range(6), "") == list(range(6))

    def work(step):
        if step == 0:
            raise InputError(f"damaged: {begun.wait(30)}")
        for _ in interruptible(itertools.count()):
            begun.set()

    with pytest.raises(InputError, match="damaged: True"):
        on_all_cores(work, range(3), "")


def test_time_that_a_manifest_leaves_unlabelled_is_not_trained_on(tmp_path):
    write_sound(tmp_path / "a.wav", 10, 0)
    (tmp_path / "m.csv").write_text("path,label,start_s,end_s\na.wav,other,0,3\na.wav,drone,6,8")
    found = sound_examples(read_data_set(tmp_path / "m.csv"), gru_anet_front_end())
    assert found.is_drone.tolist() == [0, 0, 0, 1, 1] and len(found.features) == 5


def test_threads_read_the_cache_together_while_garbage_is_collected(tmp_path):
    def read(_):
        return next(cached(tmp_path, tmp_path / "a.wav", "", lambda: [np.arange(3)])).tolist()

    def switch_threads(*_):
        time.sleep(1e-5)

    read(0)
    usual = gc.get_threshold()
    gc.set_threshold(5, 10**6, 10**6)
    gc.callbacks.append(switch_threads)
    try:
        assert on_all_cores(read, range(200), "") == [[0, 1, 2]] * 200
    finally:
        gc.callbacks.remove(switch_threads)
        gc.set_threshold(*usual)
