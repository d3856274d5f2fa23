"""The options that `doctor`, `record` and `monitor` share."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .options import FILE, together

if TYPE_CHECKING:
    from ..station.settings import Settings

FEATURES_HELP = "Keep the radio's PSD vectors and link observations instead of its IQ."
_SETTING_OF_OPTION = {
    "mic": "microphone.name",
    "array": "microphone.array",
    "radio": "radio.device",
    "plan": "radio.plan",
    "packets": "packets.device",
    "audio_model": "microphone.model",
    "false_alarms_a_day": "microphone.false_alarms_a_day",
    "rf_model": "radio.model",
    "rf_site": "radio.site",
    "log": "log.path",
    "mqtt": "mqtt.url",
    "port": "page.port",
}

device_options = together(
    click.option("--config", type=FILE, metavar="FILE.toml", help="The station's settings."),
    click.option("--mic", metavar="NAME|none", help="[a ReSpeaker, or else the default input]"),
    click.option(
        "--array", metavar="respeaker|xvf3800|FILE.csv|none", help="Microphone positions."
    ),
    click.option("--radio", metavar="ARGS|none", help="A gr-osmosdr string [hackrf=0]."),
    click.option("--plan", metavar="NAME|MHZ", help="default, 2.4, 5.8, paper, or 2400-2483.5."),
)
packets_option = click.option(
    "--packets",
    metavar="INTERFACE|PATH|-",
    help="Also read Remote ID from a Wi-Fi card in monitor mode, or a sniffer's pipe.",
)


def settings_of(config: Path | None, options: dict[str, Any]) -> "Settings":
    """The file's settings, with the command line's on top."""
    from ..station.settings import load_settings

    return load_settings(config, {_SETTING_OF_OPTION[name]: options[name] for name in options})
