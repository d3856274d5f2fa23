"""The table of recipes. It imports none of them, so that `--help` is quick."""

from dataclasses import dataclass
from importlib.util import find_spec

from ...errors import InputError


@dataclass(frozen=True)
class Recipe:
    module: str
    """Below this folder; it has the function `train`."""
    sensor: str
    options: frozenset[str]
    """The fields of TrainingOptions that it heeds, beside the seed."""
    needs_torch: bool = False


NETWORKS = ("gru-anet", "gru", "cnn", "dnn", "crnn", "ds-cnn", "lstm")
_SPLIT = frozenset({"split_by", "false_positive_rate"})
_SVM = _SPLIT | {"c"}
RECIPES = {
    "default": Recipe(
        "default.recipe", "audio", frozenset({"max_epochs", "first_stage", "teacher"}), True
    ),
    "mfcc-svm": Recipe("mfcc_svm", "audio", _SVM | {"front_end", "mask"}),
    "psd-svm": Recipe("psd_svm", "rf", _SVM | {"kernel", "window_s"}),
    **dict.fromkeys(
        NETWORKS,
        Recipe("network_recipe", "audio", _SPLIT | {"max_epochs", "airframes"}, True),
    ),
}


def require_torch(subject: str) -> None:
    if find_spec("torch") is None:
        raise InputError(f"{subject} needs PyTorch: pip install torch")
