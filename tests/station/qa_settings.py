import re
from pathlib import Path

import pytest
from gnuradio.drodetect.errors import InputError
from gnuradio.drodetect.station.settings import load_settings

MANUAL = Path(__file__).parents[2] / "docs" / "station.md"


def load(tmp_path, content, **overrides):
    path = tmp_path / "station.toml"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return load_settings(path, overrides)


def test_the_manual_shows_every_setting_of_the_sensors_and_stores(tmp_path):
    example = re.search(r"```toml\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    settings = load(tmp_path, re.sub(r"(?m)^# (\w+ = )", r"\1", example))
    for name in ("microphone", "radio", "fusion", "identity", "log", "evidence"):
        section = getattr(settings, name)
        assert section.model_fields_set == set(type(section).model_fields)
    shown, defaults = load(tmp_path, example).model_dump(), load_settings(None).model_dump()
    assert {**shown, "station": None} == {**defaults, "station": None}


def test_nothing_is_served_or_sent_by_default(tmp_path):
    settings = load(tmp_path, "")
    assert (settings.page, settings.mqtt, settings.cot, settings.webhook) == (None, None, None, ())


def test_windows_text_relative_paths_and_the_command_line(tmp_path):
    text = '\ufeff[radio]\r\nplan = 2.4\r\nsite = "site.json"\r\ndevice = "hackrf=1"\r\n'
    radio = load(tmp_path, text, **{"radio.device": "none", "radio.plan": None}).radio
    assert (radio.plan, radio.site, radio.device) == ("2.4", str(tmp_path / "site.json"), "none")


def test_a_path_on_the_command_line_starts_from_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir("/")
    options = {"radio.model": "a.onnx", "packets.device": "./pipe", "microphone.model": "gru-anet"}
    settings = load(tmp_path, 'radio.site = "site.json"', **options)
    assert (settings.radio.model, settings.radio.site) == ("/a.onnx", str(tmp_path / "site.json"))
    assert (settings.packets.device, settings.microphone.model) == ("/pipe", "gru-anet")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[radio]\nlna_gain = 8", r"'radio.lna_gain' \(did you mean radio.lna_gain_db\?\)"),
        ("[evidense]\naudio = false", r"'evidense' \(did you mean evidence\?\)"),
        ("[mqtt]\nurl = 'mqtt://localhost'\npasword = 'hunter2'", "did you mean mqtt.password"),
        ("[evidence]\naudio = 'maybe'", "evidence.audio: .* boolean"),
        ("[log]\nmax_age_days = 0", "log.max_age_days: .* greater than 0"),
        ("[log]\nmax_mb = inf", "log.max_mb: .* finite"),
        ("radio = 'none'", r"radio: must be a section, \[radio\]"),
        ("[radio\n", "not valid TOML.*line 1"),
        ("version = 2\nnew = 1", "format 2 needs a newer drodetect"),
        ("[log]".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_mistake_is_named(tmp_path, content, cause):
    with pytest.raises(InputError, match=f"station.toml: .*{cause}") as refusal:
        load(tmp_path, content)
    assert "\n" not in str(refusal.value) and "hunter2" not in str(refusal.value)
