"""Drone detection with a microphone and a software-defined radio.

Blocks load on first use, so importing the package costs nothing.
"""

import os
from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# ONNX Runtime reports its use to Microsoft unless this is set before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

_NATIVE_BLOCKS = ("averaged_psd", "link_finder")
# Each lives in blocks/<name>.py.
_PYTHON_BLOCKS = (
    "audio_chain",
    "audio_file_source",
    "bearing",
    "classifier",
    "event_log",
    "fusion",
    "hackrf_source",
    "iq_file_source",
    "link_scorer",
    "live_page",
    "microphone_source",
    "panorama",
    "psd_classifier",
    "rf_chain",
    "scene_source",
    "score_traces",
)
_MODULE_OF = {
    **dict.fromkeys(_NATIVE_BLOCKS, ".drodetect_python"),
    **{name: f".blocks.{name}" for name in _PYTHON_BLOCKS},
    **{f"{kind}_output": ".blocks.alerts" for kind in ("command", "cot", "mqtt", "webhook")},
    **dict.fromkeys(
        ("droneid_decoder", "remote_id_decoder", "remote_id_demodulator"), ".blocks.decoders"
    ),
    **dict.fromkeys(("packet_file_source", "packet_source"), ".blocks.packet_sources"),
    **dict.fromkeys(("record_sink", "terminal"), ".blocks.sinks"),
    **dict.fromkeys(("feature_length", "mfcc", "rotor_lines"), ".blocks.front_ends"),
    **dict.fromkeys(("audio_input", "radio_input"), ".blocks.inputs"),
    **dict.fromkeys(("from_message", "to_message"), ".blocks.messages"),
    **dict.fromkeys(("Event", "Health", "Sighting", "Status", "Window"), ".records"),
    **dict.fromkeys(("DrodetectError", "InputError"), ".errors"),
    "DroneRule": ".decision.drones",
    "EventRule": ".decision.events",
    "FusionRule": ".decision.fusion",
    "Place": ".place",
    "Run": ".store.run",
    "TlsFiles": ".alerts.address",
    **dict.fromkeys(("detect", "evaluate", "features", "to_dataframe", "train"), ".api"),
    "run": ".blocks.faults",
}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULE_OF[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
