"""The RF chain."""

from pathlib import Path

from ..drodetect_python import link_finder
from ..errors import InputError
from ..rf.survey import PsdSettings, native_arguments
from .chain import Chain
from .decoders import droneid_decoder, remote_id_decoder, remote_id_demodulator
from .link_scorer import link_scorer


class rf_chain(Chain):
    """IQ in, windows and sightings out of `scores`. Link signatures give the scores.

    `center_hz` is the tuning until an `rx_freq` tag names it; 0 for unknown. `model` is a PSD-SVM.
    `site` is a file of permanent emitters from `adapt`. The port `surveys` gives what the windows
    were decided from; with `keep_psd` they carry the paper's spectra even without a model.
    Without `identify`, Remote ID and DroneID are not decoded.
    """

    def __init__(
        self,
        sample_rate: float,
        sample_format: str = "cf32",
        center_hz: float = 0.0,
        model: str | Path = "",
        site: str | Path = "",
        keep_psd: bool = False,
        identify: bool = True,
    ) -> None:
        scorer = link_scorer(model, site, decoders=2 if identify else 0)
        scorer.scorer.check_input(sample_rate, center_hz)
        psd = scorer.scorer.psd_settings or (PsdSettings() if keep_psd else None)
        try:
            finder = link_finder(*native_arguments(sample_rate, sample_format, center_hz, psd))
        except ValueError as error:
            raise InputError(f"{model}: the model's front end is unusable ({error})") from error
        super().__init__("rf_chain", finder.input_signature())
        self._finder, self._scorer, self.psd_settings = finder, scorer, psd
        self.connect(self, finder)
        self.msg_connect(finder, "surveys", scorer, "in")
        if identify:
            self._demodulator = remote_id_demodulator(sample_rate, sample_format, center_hz)
            self._decoders = remote_id, droneid = remote_id_decoder(), droneid_decoder()
            self.connect(self, self._demodulator)
            self.msg_connect(self._demodulator, "frames", remote_id, "in")
            self.msg_connect(finder, "bursts", droneid, "in")
            for decoder in self._decoders:
                self.msg_connect(decoder, "sightings", scorer, "in")
        self.expose(finder, "surveys")
        self.expose(scorer, "scores")
