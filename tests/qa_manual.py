"""The commands and programs that the manual shows, run page by page in the order shown."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import soundfile
from conftest import ROOT
from gnuradio import drodetect
from gnuradio.drodetect.cli.main import main
from gnuradio.drodetect.simulation.scene import Scene
from gnuradio.drodetect.simulation.scene_folder import write_scene
from gnuradio.drodetect.store.log import Log
from gnuradio.drodetect.store.log_file import default_log_path
from support_core import write_sound
from support_devices import hackrf, pulse  # noqa: F401
from support_identity import SENDER, pcap_header, pcap_record, radiotap
from support_station import drone_sound

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("models/*.md")]
# These name another machine, serve until stopped, take minutes or need a download. Here only
# their options are checked.
ONLY_PARSED = re.compile(
    r"HOST|audio-set/|^drodetect (serve|demo|reproduce|companion)|--recipe default|fusion\.json"
)
# Appended, so that what would run for long is brief, and takes a free port.
BRIEFLY = {
    "doctor": ["--seconds=2", "--plan=paper"],
    "monitor": ["--seconds=2", "--plan=paper", "--port=0"],
    "record": ["--seconds=3", "--plan=paper"],
    "simulate": ["--seconds=4"],
}


def fenced(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def commands(page):
    lines = "".join(fenced(page, "sh")).replace("\\\n", " ").replace(".venv/bin/", "").splitlines()
    return [line.split(" | ")[0] for line in lines if re.match(r"drodetect |python build/", line)]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """The files that the pages take for granted."""
    folder = tmp_path_factory.mktemp("inputs")
    write_scene(Scene(1, 4), folder / "flight")
    write_scene(Scene(2, 6, drone=False, traffic="light"), folder / "yard")
    write_scene(Scene(3, 40, drone=False), folder / "quiet-days", rf=False)
    write_scene(Scene(4, 40), folder / "flights", rf=False)
    (folder / "night").symlink_to("flight")
    for name in ("recording.wav", "new.wav"):
        (folder / name).symlink_to("flight/audio.wav")
    write_sound(folder / "mono.wav", 4)
    soundfile.write(folder / "six-channel.wav", drone_sound(3), 16_000)
    (folder / "microphones.csv").write_text("x,y\n-0.032,0\n0,-0.032\n0.032,0\n0,0.032\n")
    Log(folder / "station.sqlite").close()
    for suffix in ("meta", "data"):
        (folder / f"capture.sigmf-{suffix}").symlink_to(f"flight/rf.sigmf-{suffix}")
    (folder / "capture.pcap").write_bytes(pcap_header() + pcap_record(radiotap(SENDER.beacon(0))))
    (folder / "field").mkdir()
    rows = ["path,label"]
    for index in range(16):
        write_sound(folder / f"field/{index}.wav", 4 + index / 8, [(0, 9)] * (index % 2))
        rows.append(f"{index}.wav,{'drone' if index % 2 else 'other'}")
    (folder / "field/manifest.csv").write_text("\n".join(rows))
    (folder / "station.toml").write_text(fenced(ROOT / "docs/station.md", "toml")[0])
    (folder / "build").symlink_to(Path(drodetect.__file__).parents[3])
    yield folder
    shutil.rmtree(folder)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if commands(page) or fenced(page, "python")],
    ids=lambda p: p.name,
)
@pytest.mark.usefixtures("hackrf", "pulse")
def test_a_page_works_as_shown(page, inputs, drodetect_cli, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    for entry in inputs.iterdir():
        if f"--out {entry.name} " not in page.read_text():
            (tmp_path / entry.name).symlink_to(entry)
    if re.search(
        r"^drodetect (silence|report|export)|--log", "\n".join(commands(page)), re.MULTILINE
    ):
        default_log_path().parent.mkdir(parents=True, exist_ok=True)
        drodetect_cli("detect", inputs / "recording.wav", "--log", default_log_path())

    for line in commands(page):
        program, name, *arguments = shlex.split(line, comments=True)
        if program == "python":
            pytest.importorskip("gnuradio.grc", reason="this GNU Radio has no Companion")
            subprocess.run([sys.executable, name, *arguments], cwd=tmp_path, check=True)
        elif ONLY_PARSED.search(line):
            command = main.get_command(None, name)
            command.make_parser(command.context_class(command)).parse_args(arguments)
        else:
            drodetect_cli(name, *arguments, *BRIEFLY.get(name, ()), cwd=tmp_path)
    if programs := fenced(page, "python"):
        subprocess.run([sys.executable, "-c", "\n".join(programs)], cwd=tmp_path, check=True)
    shutil.rmtree(tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
