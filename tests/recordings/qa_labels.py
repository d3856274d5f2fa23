"""Labels by time span, by folder and by file name; and the numbers in users' tables."""

import numpy as np
import pytest
from gnuradio.drodetect.errors import InputError
from gnuradio.drodetect.recordings.manifest import read_data_set
from gnuradio.drodetect.recordings.table import CsvTable
from hypothesis import given
from hypothesis import strategies as st
from support_learning import write_sound


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(bytes(8))
    return root


def manifest(folder, text):
    write_sound(folder / "a.wav", 30, 0, rate=8000)
    (folder / "m.csv").write_text(text)
    return read_data_set(folder / "m.csv")


def test_rows_with_times_make_one_recording_whose_other_time_is_drone_free(tmp_path):
    (item,) = manifest(tmp_path, "Path;Label;Start (s);End s\na.wav;UAV;20,5;\n./a.wav;Drone;2;4\n")
    assert item.visits() == [(2, 4), (20.5, 30)]
    assert item.has_drone([1, 3, 10, 25]).tolist() == [0, 1, 0, 1]
    assert item.is_labelled([1, 3, 10, 25]).all()


def test_where_rows_say_which_time_is_drone_free_the_rest_is_unknown(tmp_path):
    (item,) = manifest(tmp_path, "path,label,start_s,end_s\na.wav,car,0,10\na.wav,drone,8,12\n")
    assert item.visits() == [(8, 12)]
    assert item.is_labelled([1, 9, 11, 13]).tolist() == [1, 1, 1, 0]


@pytest.mark.parametrize(
    "text, cause",
    [
        ("path,label,start_s,end_s\na.wav,drone,5,2", "line 2: start_s must be"),
        ("path,label,start_s,end_s\na.wav,drone,5000,9000", "past the recording's end, at 30 s"),
        ("path,label,start_s,end_s\na.wav,drone,0:05,0:09", "start_s should be a number"),
        ("path,label,Start,End\na.wav,drone,1,2", "call them start_s and end_s"),
        ("path,label,start_s,duration_s\na.wav,drone,1,2", "call them start_s and end_s"),
        ("path,label,start_s,end_s,group\na.wav,1,1,2,x\na.wav,0,3,4,y", "line 3.*same group"),
    ],
)
def test_bad_spans_name_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        manifest(tmp_path, text)


AUDACITY = (
    "2.000000\t4.500000\tDrone 1\r\n\\\t120.000000\t5000.000000\r\n"
    "6.000000\t6.000000\tbattery swapped\r\n7,000000\t9,000000\thelicopter\r\n"
    "2.0e+01\t2.5e+01\tuav\r\n"
)


def test_an_audacity_label_file_beside_the_sound_or_named_in_a_manifest(tmp_path):
    (tmp_path / "Labels 1.txt").write_text(AUDACITY)
    (named,) = manifest(tmp_path, "path,label\na.wav,Labels 1.txt")
    (tmp_path / "Labels 1.txt").rename(tmp_path / "a.txt")
    (blank,) = manifest(tmp_path, "path,label\na.wav,")
    for item in (named, blank, *read_data_set(tmp_path), *read_data_set(tmp_path / "a.wav")):
        assert item.visits() == [(2, 4.5), (20, 25)]


@pytest.mark.parametrize(
    "text, cause",
    [
        ("1.000000\t2.000000\tmavic?", "line 1: a span's label should be drone or other"),
        ("1.000000\t2.000000\t", "should be drone or other, not ''"),
        ("1.000000\t1.000000\tdrone", "select a region"),
        ("1.000000 2.000000 drone", "with tabs between"),
        ("45.000000\t50.000000\tdrone", "lasts 30 s, but has a label at 45 s"),
    ],
)
def test_a_bad_label_file_is_not_passed_over(tmp_path, text, cause):
    write_sound(tmp_path / "drone/a.wav", 30, 0, rate=8000).with_suffix(".txt").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_data_set(tmp_path)


def test_notes_beside_a_sound_are_not_labels(tmp_path):
    write_sound(tmp_path / "drone/a.wav", 1, 0).with_suffix(".txt").write_text("3 m up, 20.5 C\n")
    assert read_data_set(tmp_path)[0].label == "drone"


@pytest.mark.parametrize(
    "name, label, kind",
    [
        ("Data/Audio/DRONE_001.wav", "drone", ""),
        ("Data/Audio/HELICOPTER_001.wav", "other", "helicopter"),
        ("drones/BACKGROUND_030.wav", "other", ""),
        ("Helicopters/a.wav", "other", "helicopter"),
        ("leaf blower/a.wav", "other", "leaf_blower"),
        ("No Drone/a.wav", "other", ""),
        ("drone/wind/a.wav", "drone", "wind"),
        ("drone/noise_1.wav", "drone", ""),
    ],
)
def test_names_and_folders_give_the_class(tmp_path, name, label, kind):
    assert [(i.label, i.kind) for i in read_data_set(touch(tmp_path, name))] == [(label, kind)]


def test_class_folders_under_a_root_called_drones(tmp_path):
    root = touch(tmp_path / "drones", "drone/a.wav", "helicopter/b.wav")
    assert [item.label for item in read_data_set(root)] == ["drone", "other"]


def test_dronedetect_and_rfuav_as_they_unpack(tmp_path):
    names = {
        "WIFI/MIN_FY/MIN_1010_00.dat": ("MIN", "MIN_1010"),
        "WIFI/MIN_FY/MIN_1010_01.dat": ("MIN", "MIN_1010"),
        "CLEAN/MA1_ON/MA1_0000_00.dat": ("MA1", "MA1_0000"),
        "DJI MINI3/VTSBW=10/pack1_0-1s.iq": ("DJI MINI3", "DJI MINI3/VTSBW=10/pack1"),
        "DJI MINI3/VTSBW=10/pack1_1-2s.iq": ("DJI MINI3", "DJI MINI3/VTSBW=10/pack1"),
        "FUTABA T14SG/pack2_0-1s.iq": ("FUTABA T14SG", "FUTABA T14SG/pack2"),
    }
    items = read_data_set(touch(tmp_path, *names))
    assert {i.path.relative_to(tmp_path).as_posix(): (i.kind, i.group) for i in items} == names
    assert {item.label for item in items} == {"drone"}


def numbers(path, text):
    path.write_text(text)
    return [row.number("x") for row in CsvTable(path, "x")]


@pytest.mark.parametrize(
    "text, expected",
    [
        ("x;y\n980,5;0\n1.250;0", None),
        ("x;y\n1.250;0\n980;0,5", None),
        ("x;y\n980;0\n1.250;0", None),
        ('x,y\n980.5,0\n"1,250",0', None),
        ("x;y\n980,5;0\n1,250;0", [980.5, 1.25]),
        ("x;y\n980.5;01.09.2026\n1.250;0", [980.5, 1.25]),
        ("x,y\n980,0\n1.250,0", [980, 1.25]),
        ("x;y\n1.250,5;0\n1 250;0\n1.250.000;0", [1250.5, 1250, 1_250_000]),
    ],
)
def test_a_point_or_comma_before_three_digits_is_never_guessed(tmp_path, text, expected):
    if expected:
        assert numbers(tmp_path / "t.csv", text) == expected
    else:
        with pytest.raises(InputError, match=r"line \d: x '1.250' is ambiguous"):
            numbers(tmp_path / "t.csv", text)


@given(
    st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=5),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.booleans(),
)
def test_a_number_in_any_countrys_form_is_right_or_refused(tmp_path_factory, values, marks, gaps):
    values = np.array(values) / 1000
    cells = [f"{v:{',' * gaps}.3f}".rstrip("0").rstrip(".") for v in values]
    text = "\n".join(["x;y", *cells]).translate(str.maketrans(",.", marks))
    try:
        assert numbers(tmp_path_factory.getbasetemp() / "t.csv", text) == values.tolist()
    except InputError as refusal:
        assert "ambiguous" in str(refusal)
