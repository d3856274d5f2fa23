"""Files that ship inside the package."""

from pathlib import Path

_PACKAGE = Path(__file__).parent

MODELS = _PACKAGE / "models"
APPS = _PACKAGE / "apps"
GRC_BLOCKS = _PACKAGE / "grc"
DEFAULT_AUDIO_MODEL = MODELS / "audio-default.onnx"
SHIPPED_MODELS = {
    "default": DEFAULT_AUDIO_MODEL,
    "mfcc-svm": MODELS / "mfcc-svm.onnx",
    "gru-anet": MODELS / "gru-anet.onnx",
    "psd-svm-scene": MODELS / "psd-svm-scene.onnx",
}
"""These names stand wherever a model file is taken."""
