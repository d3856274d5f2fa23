"""Files that ship inside the package."""

from pathlib import Path

_PACKAGE = Path(__file__).parent

MODELS = _PACKAGE / "models"
APPS = _PACKAGE / "apps"
GRC_BLOCKS = _PACKAGE / "grc"
DEFAULT_AUDIO_MODEL = MODELS / "audio-default.onnx"
