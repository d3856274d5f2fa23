"""YAMNet, which knows what everyday sounds are, as a teacher for the network's timbre branch."""

import warnings
from pathlib import Path

import numpy as np

from ....audio.rotor_lines import SAMPLE_RATE_HZ, Floats
from ....errors import InputError

_PATCH = 15_600
_EMBEDDING_TENSOR = 115
_EMBEDDING_SHAPE = (1, 1, 1, 1024)
_LEVEL = 0.05  # RMS. YAMNet's answer depends on the level, and ours may not.
_STEP_S = 2


class Teacher:
    """Reads `yamnet_audio_classifier_with_metadata.tflite`, from tensorflow/tflite-support."""

    def __init__(self, path: Path) -> None:
        try:
            from ai_edge_litert.interpreter import Interpreter
        except ImportError as error:
            raise InputError("a teacher needs LiteRT: pip install ai-edge-litert") from error
        try:
            with warnings.catch_warnings(action="ignore"):  # It warns of keeping inner tensors.
                self._model = Interpreter(str(path), experimental_preserve_all_tensors=True)
            self._model.allocate_tensors()
            if self._model.get_tensor(_EMBEDDING_TENSOR).shape != _EMBEDDING_SHAPE:
                raise ValueError("it is another network")
        except ValueError as error:
            raise InputError(f"{path}: not YAMNet's .tflite file ({error})") from error

    def embeddings(self, samples: Floats) -> Floats:
        """[steps, 1024], for the middle second of each step of about 2 s."""
        samples = np.resize(samples * (_LEVEL / samples.std()), max(len(samples), _PATCH))
        rows = []
        for step in np.array_split(samples, max(round(len(samples) / SAMPLE_RATE_HZ / _STEP_S), 1)):
            self._model.set_tensor(0, step[(len(step) - _PATCH) // 2 :][:_PATCH])
            self._model.invoke()
            rows.append(self._model.get_tensor(_EMBEDDING_TENSOR).ravel())
        return np.array(rows, np.float32) + 128  # Quantised, with zero at -128.
