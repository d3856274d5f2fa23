"""The windows' export by columns writes what the standard library writes row by row."""

import csv
import io
import json
import math
import os

from gnuradio.drodetect.place import Place
from gnuradio.drodetect.records import SeenLink, Window
from gnuradio.drodetect.reports.export import COLUMNS, csv_cell
from gnuradio.drodetect.reports.window_export import write_windows_csv, write_windows_json
from gnuradio.drodetect.store.log import Log
from gnuradio.drodetect.store.log_reader import LogReader
from gnuradio.drodetect.store.run import Run, iso_utc
from hypothesis import given
from hypothesis import strategies as st

TEXT = st.text('a=, "\n[]é{null', min_size=1, max_size=6)
SIZES = st.floats(-30, 30) | st.floats(-1e-3, 1e-3) | st.floats(-1e22, 1e22)
LINKS = st.lists(TEXT.map(lambda family: SeenLink(family, None, 0.0, 1e6, -20.0, 7.0)), max_size=2)
WINDOWS = st.builds(
    Window,
    sensor=st.sampled_from(["audio", "rf", "=a,b"]),
    start_s=st.floats(0, 10),
    end_s=st.floats(10, 1e6) | st.integers(10_000, 99_999).map(lambda ms: ms / 1e3 - 4e-7),
    score=SIZES,
    threshold=SIZES,
    model=TEXT,
    azimuth_deg=st.none() | st.floats(0, 360),
    azimuth_confidence=st.none() | st.floats(0, 1),
    links=st.none() | LINKS.map(tuple),
)


@given(st.lists(WINDOWS, min_size=1, max_size=20), TEXT, st.none() | st.floats(0, 360))
def test_the_same_bytes(tmp_path_factory, windows, recording, heading_deg):
    path = tmp_path_factory.mktemp("export") / "log"
    run = Run(recording, start_utc=1.7e9, replay=True, place=Place(heading_deg=heading_deg))
    with Log(path) as log:
        for window in windows:
            log.write(run, window)
    table, lines, expected_table = io.StringIO(), io.StringIO(), io.StringIO()
    with LogReader(path) as log:
        rows = [row | {"end_utc": iso_utc(row["end_utc"])} for row in log.windows()]
        write_windows_csv(log.window_columns(-math.inf, math.inf), table)
        write_windows_json(log.window_columns(-math.inf, math.inf), lines)
    assert len(rows) == len(windows)

    written = lines.getvalue().splitlines()
    assert [json.loads(line) for line in written] == rows
    assert written == [json.dumps(json.loads(line)) for line in written]
    csv.writer(expected_table).writerow(COLUMNS["windows"])
    for row in rows:
        row["links"] = [link["family"] for link in row.get("links", ())]
        cells = (row.get(name) for name in COLUMNS["windows"])
        csv.writer(expected_table).writerow(
            csv_cell(cell) if isinstance(cell, str | list | bool) else cell for cell in cells
        )
    assert table.getvalue() == expected_table.getvalue()


def test_standard_output_is_utf_8_in_any_locale(tmp_path, drodetect_cli):
    with Log(tmp_path / "log") as log:
        log.write(Run("Süd", replay=True), Window("audio", 0.0, 1.0, 0.0, 0.0, "model"))
    plain = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert ",Süd," in drodetect_cli("export", tmp_path / "log", "--what=windows", env=plain).stdout
