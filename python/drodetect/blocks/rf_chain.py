"""The RF chain."""

from pathlib import Path

from ..errors import InputError
from ..rf.survey import PsdSettings, native_arguments
from .chain import Chain
from .link_scorer import link_scorer
from .native import link_finder


class rf_chain(Chain):
    """IQ in, windows out of `scores`: link signatures, and a site's PSD-SVM if one is named.

    `center_hz` is the tuning until an `rx_freq` tag names it; 0 for unknown. `model` is a PSD-SVM.
    `site` is a file of permanent emitters from `adapt`. The port `surveys` gives what the windows
    were decided from; with `keep_psd` they carry the paper's spectra even without a model.
    """

    def __init__(
        self,
        sample_rate: float,
        sample_format: str = "cf32",
        center_hz: float = 0.0,
        model: str | Path = "",
        site: str | Path = "",
        keep_psd: bool = False,
    ) -> None:
        scorer = link_scorer(model, site)
        if scorer.scorer.psd_scorer:
            scorer.scorer.psd_scorer.check_input(sample_rate, center_hz)
        psd = scorer.scorer.psd_settings or (PsdSettings() if keep_psd else None)
        try:
            finder = link_finder(*native_arguments(sample_rate, sample_format, center_hz, psd))
        except ValueError as error:
            raise InputError(f"{model}: the model's front end is unusable ({error})") from error
        super().__init__("rf_chain", finder.input_signature())
        self._finder, self._scorer, self.psd_settings = finder, scorer, psd
        self.connect(self, finder)
        self.msg_connect(finder, "surveys", scorer, "in")
        self.expose(finder, "surveys")
        self.expose(scorer, "scores")
