"""The simulated scenes and the two detectors that the RF benchmarks share."""

from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

import numpy as np
from gnuradio.drodetect.decision.events import EventTracker
from gnuradio.drodetect.decision.rf_psd import PsdScorer, psd_front_end
from gnuradio.drodetect.decision.rf_scorer import RfScorer
from gnuradio.drodetect.learning.recipes.psd_svm import save_psd_svm
from gnuradio.drodetect.records import Window
from gnuradio.drodetect.rf.psd import Psd, PsdAverager
from gnuradio.drodetect.rf.scanning import BandPlan, ScanSchedule, band_plan
from gnuradio.drodetect.rf.survey import Surveyor
from gnuradio.drodetect.simulation.air import site_air
from gnuradio.drodetect.simulation.emitter import Emitter
from gnuradio.drodetect.simulation.iq_stream import SimulatedIq
from gnuradio.drodetect.simulation.links import CONTROL_LINKS, VIDEO_LINKS, make_link
from gnuradio.drodetect.simulation.receiver import Receiver

FIRST_TEST_SEED = 100_000
"""The detector was developed on seeds and sites below 1000."""
PAPER = band_plan("paper")
TRAINING_SITE = 5000

LOSSES_PER_S = 10.0


@cache
def busy_site(site: int) -> tuple[Receiver, list[Emitter]]:
    """A receiver keeps its emitters' waveforms at each tuning, so further trials cost little."""
    return Receiver([], seed=site), site_air(site, site)


def link_windows(receiver: Receiver, seconds: float, plan: BandPlan, seed: int) -> Iterator[Window]:
    """The default detector on a HackRF that loses samples, from anywhere in its sweep."""
    schedule = ScanSchedule(plan)
    for _ in range(np.random.default_rng(seed).integers(10 * len(plan.steps))):
        schedule.next_step()
    stream = SimulatedIq(receiver, seconds, plan, LOSSES_PER_S)
    surveys = Surveyor(plan.sample_rate_hz, "ci8").survey(stream.chunks(schedule))
    for window in RfScorer().score(surveys):
        schedule.suspect(window.suspect_hz or ())
        yield window


def first_alarm(windows: Iterable[Window]) -> Window | None:
    """The window that raises it. No further samples are simulated."""
    tracker = EventTracker()
    return next((window for window in windows if tracker.push(window)), None)


def paper_spectra(emitters: list[Emitter], seconds: float, seed: int) -> Iterator[Psd]:
    stream = SimulatedIq(Receiver(emitters, PAPER.sample_rate_hz, seed=seed), seconds, PAPER)
    averager = PsdAverager(PAPER.sample_rate_hz, sample_format="ci8")
    return (psd for chunk in stream.chunks() for psd in averager.push(chunk))


def svm_windows(
    svm: PsdScorer, emitters: list[Emitter], seconds: float, seed: int
) -> Iterator[Window]:
    return filter(None, map(svm.score, paper_spectra(emitters, seconds, seed)))


def train_svm(folder: str, pairs: int = 40) -> PsdScorer:
    """The paper's detector at its own site, where every video link is inside its 10 MHz."""
    rng, spectra = np.random.default_rng(TRAINING_SITE), []
    families = (*VIDEO_LINKS, *VIDEO_LINKS, *CONTROL_LINKS)
    center_hz = PAPER.steps[0].center_hz
    for day in range(pairs):
        link = make_link(
            families[day % len(families)],
            TRAINING_SITE + day,
            snr_db=rng.uniform(5, 25),
            center_hz=center_hz + rng.uniform(-2e6, 2e6),
        )
        # One receiver, as in the paper; another day's traffic for each window.
        for extra, seed in (([], 2 * day), ([link], 2 * day + 1)):
            air = site_air(TRAINING_SITE, seed)
            spectra += paper_spectra(air + extra, 2.0, TRAINING_SITE)
    path = Path(folder, "psd-svm.onnx")
    density_db = np.stack([psd.density_db for psd in spectra])
    front_end = psd_front_end(PAPER.sample_rate_hz, center_hz)
    save_psd_svm(density_db, np.tile([False, True], pairs), front_end, path)
    return PsdScorer(path)
