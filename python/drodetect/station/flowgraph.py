"""The one way through: sources, chains, fusion, the log, then the outputs."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pmt
from gnuradio import gr
from numpy.typing import ArrayLike

from ..blocks.fusion import fusion
from ..blocks.messages import to_message
from ..decision.fusion import FusionRule
from ..decision.model import load_model
from ..records import Health


@dataclass(frozen=True)
class DetectorOptions:
    """Choices that a replay and a live run share. An empty path means the default."""

    audio_model: str | Path = ""
    channel: int = -1
    array_m: ArrayLike | None = None
    rf_model: str | Path = ""
    rf_site: str | Path = ""
    fusion_rule: FusionRule | None = None

    def check(self) -> None:
        """Refuse an unusable model now, rather than once for every recording."""
        for path, sensor in ((self.audio_model, "audio"), (self.rf_model, "rf")):
            if path:
                load_model(path, sensor=sensor)
        if self.rf_site:
            from ..rf.site import load_site

            load_site(self.rf_site)


class DetectorFlowgraph(gr.top_block):
    """Add a source for each sensor and then the outputs, and give it to `drodetect.run`."""

    def __init__(self, options: DetectorOptions, *, live: bool) -> None:
        super().__init__("drodetect", catch_exceptions=False)
        self.options = options
        patience = {} if live else {"patience_s": 0.0}
        self.fusion = fusion(options.fusion_rule, None, **patience)
        self._decisions: Any = self.fusion
        self._chains: list[Any] = []

    def add_audio(self, source: Any, sample_rate_hz: float, channels: int) -> Any:
        """Connect a source of frames to an audio chain, which is returned."""
        # Each chain's libraries are loaded only for a recording that has its sensor.
        from ..blocks.audio_chain import audio_chain

        model, channel, array_m = (
            self.options.audio_model,
            self.options.channel,
            self.options.array_m,
        )
        return self._add_chain(
            source, audio_chain(sample_rate_hz, channels, model, channel, array_m)
        )

    def add_rf(
        self,
        source: Any,
        sample_rate_hz: float,
        sample_format: str,
        tunings_hz: Iterable[float | None] = (),
    ) -> Any:
        """Connect a source of IQ to an RF chain, which is returned.

        Given the source's one tuning, a model trained at another is refused.
        """
        from ..blocks.rf_chain import rf_chain

        tunings = set(tunings_hz)
        center_hz = (len(tunings) == 1 and tunings.pop()) or 0.0
        model, site = str(self.options.rf_model), str(self.options.rf_site)
        return self._add_chain(
            source, rf_chain(sample_rate_hz, sample_format, center_hz, model=model, site=site)
        )

    def add_surveys(self, surveys: Any) -> None:
        """Score a SurveyFile, in place of a source of IQ and its chain."""
        from gnuradio import blocks

        from ..blocks.survey_replay import SurveyReplay

        replay = SurveyReplay(surveys, self.options.rf_model, self.options.rf_site)
        self.connect(replay, blocks.null_sink(1))
        self.msg_connect(replay, "scores", self.fusion, "in")

    def add_health(self, source: Any) -> None:
        """Listen to a live source's `health` port."""
        self.msg_connect(source, "health", self.fusion, "in")

    def announce(self, health: Health) -> None:
        """Send word of something other than a sensor to the log and the outputs."""
        self.fusion._post(pmt.intern("in"), to_message(health))

    def add_log(self, log: Any) -> None:
        """Outputs added after this hear of a record only once it is stored."""
        self.add_output(log)
        self._decisions = log

    def add_output(self, output: Any) -> None:
        self.msg_connect(self._decisions, "records", output, "in")

    def release(self) -> None:
        """Free the buffers after the last run."""
        for chain in self._chains:
            chain.release()

    def _add_chain(self, source: Any, chain: Any) -> Any:
        self._chains.append(chain)
        self.connect(source, chain)
        self.msg_connect(chain, "scores", self.fusion, "in")
        return chain
