"""The one way in which stored JSON is read and written, and outputs are checked."""

import json
from dataclasses import dataclass

import numpy as np
import pytest
from gnuradio.drodetect.errors import InputError
from gnuradio.drodetect.files import replacing, require_writable
from gnuradio.drodetect.formats import Format

FORMAT = Format("mast", 2, tag="drodetect-mast")


@dataclass
class Mast:
    height_m: float
    name: str = ""


@pytest.fixture
def path(tmp_path):
    FORMAT.write(tmp_path / "mast.json", Mast(np.float32(1.5), "Süd"))
    return tmp_path / "mast.json"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_older_file_reads_back_however_it_was_saved(path, encoding):
    fields = json.loads(path.read_text()) | {"format_version": 1}
    path.write_text(json.dumps(fields, ensure_ascii=False, indent=1), encoding, newline="\r\n")
    assert FORMAT.read(path, Mast) == Mast(1.5, "Süd")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 3, "new": 1}, "mast format 3 needs a newer drodetect"),
        ({"format_version": "2"}, "format_version must be a number"),
        ({"format": "sigmf"}, "not a mast file"),
        ({"height_m": "tall"}, "height_m"),
        ({"nmae": ""}, "'nmae' is not one of height_m, name"),
    ],
)
def test_a_bad_file_is_refused_by_name_and_cause(path, change, cause):
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=rf"mast\.json: .*{cause}"):
        FORMAT.read(path, Mast)


def test_a_failed_write_leaves_the_old_file_alone(path):
    with pytest.raises(KeyError), replacing(path) as draft:
        draft.write_text("half")
        raise KeyError
    assert list(path.parent.iterdir()) == [path]
    assert FORMAT.read(path, Mast).name == "Süd"


def test_an_input_is_no_output_under_any_name(path):
    link = path.with_name("link")
    link.symlink_to(path)
    require_writable(path, [None, "", path.with_name("absent")])
    for output, inputs in ((path, [link]), (link, [path]), (path.parent, []), (path / "x", [])):
        with pytest.raises(InputError):
            require_writable(output, inputs)
