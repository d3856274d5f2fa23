"""Plays a simulated scene into a flowgraph."""

from typing import Any

from gnuradio import gr

from ..simulation.scene import Scene
from .audio_file_source import audio_file_source
from .iq_file_source import iq_file_source
from .tags import audio_item, iq_item


class scene_source(gr.hier_block2):
    """Output 0 is the sound and output 1 the IQ, as fast as each is taken.

    Each has its own source inside, so neither waits for the other. `scene` holds the truth, and
    further keywords are its fields.
    """

    def __init__(
        self,
        seed: int = 0,
        seconds: float = 30.0,
        sample_rate: float = 10e6,
        sample_format: str = "ci8",
        link: str = "ocusync-video",
        **fields: Any,
    ) -> None:
        family = None if link == "none" else link
        self.scene = scene = Scene(seed, seconds, link=family, iq_rate_hz=sample_rate, **fields)
        sizes = [audio_item(scene.audio.channels).itemsize, iq_item(sample_format).itemsize]
        super().__init__(
            "scene_source", gr.io_signature(0, 0, 0), gr.io_signature.makev(2, 2, sizes)
        )
        self._audio = audio_file_source(scene.audio)
        self._iq = iq_file_source(scene.iq, sample_format=sample_format)
        self.connect(self._audio, (self, 0))
        self.connect(self._iq, (self, 1))
