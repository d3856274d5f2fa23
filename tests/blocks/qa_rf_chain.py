"""The RF blocks in flowgraphs."""

from contextlib import closing

import numpy as np
import pytest
import support_rf as rf
from gnuradio import blocks, drodetect, gr
from gnuradio.drodetect.chunk import Chunk
from gnuradio.drodetect.decision.rf_psd import psd_front_end
from gnuradio.drodetect.decision.rf_scorer import RfScorer, score_iq
from gnuradio.drodetect.learning.recipes.psd_svm import save_psd_svm
from gnuradio.drodetect.recordings.iq_file import open_iq
from gnuradio.drodetect.recordings.writer import SigmfWriter
from gnuradio.drodetect.rf.psd import PsdAverager
from gnuradio.drodetect.rf.scanning import band_plan
from gnuradio.drodetect.rf.site import learn_site
from gnuradio.drodetect.rf.survey import Surveyor
from gnuradio.drodetect.simulation.iq_stream import SimulatedIq
from gnuradio.drodetect.simulation.links import make_link
from gnuradio.drodetect.simulation.receiver import Receiver

TUNING_HZ, PSD_WINDOW_S = 2450e6, 0.01


def records_of(*chain):
    top, sink = gr.top_block(), blocks.message_debug()
    top.connect(*chain)
    top.msg_connect(chain[-1], "scores", sink, "store")
    drodetect.run(top)
    return [drodetect.from_message(sink.get_message(n)) for n in range(sink.num_messages())]


def windows_of(*chain):
    return [record for record in records_of(*chain) if isinstance(record, drodetect.Window)]


def stock_source(samples, tmp_path):
    samples.tofile(tmp_path / "samples")
    return blocks.file_source(samples.nbytes // len(samples), str(tmp_path / "samples"))


def write_sigmf(path, chunks):
    with closing(SigmfWriter(path, rf.RATE)) as writer:
        for chunk in chunks:
            writer.write(chunk)
    return path


def stranger(seconds, snr_db, seed=0):
    """No link, but what the test's SVM calls a drone."""
    signal = np.resize(rf.ofdm(70, 201, spacing_hz=30e3), round(seconds * rf.RATE))
    return rf.received(signal, 6e6, snr_db, offset_hz=4e6, seed=seed)


@pytest.fixture(scope="module", params=["linear", "rbf"])
def svm(request, tmp_path_factory):
    averager = PsdAverager(rf.RATE, window_s=PSD_WINDOW_S, sample_format="ci8")
    spectra = averager.push(Chunk(np.concatenate([stranger(0.08, -99, 1), stranger(0.08, 10, 2)])))
    path = tmp_path_factory.mktemp("svm") / "site.onnx"
    front_end = psd_front_end(rf.RATE, TUNING_HZ, window_s=PSD_WINDOW_S)
    density_db = np.stack([psd.density_db for psd in spectra])
    save_psd_svm(density_db, np.arange(16) >= 8, front_end, path, kernel=request.param)
    return path


@pytest.mark.parametrize("count", [1, 20_000, 480_045, 700_001])
def test_a_stock_sources_last_sample_is_scored(count, tmp_path):
    samples = rf.received(rf.fm_video(0.036), 6e6, 15)[:count]
    windows = windows_of(stock_source(samples, tmp_path), drodetect.rf_chain(rf.RATE, "ci8", 58e8))
    assert windows == list(RfScorer().score(rf.surveys_of(samples, center_hz=58e8)))
    assert windows[0].end_s == pytest.approx(count / rf.RATE)
    assert windows[0].detected == (count > 1)


def test_a_recorded_scan_replays_as_it_ran(tmp_path):
    links = [make_link("analog-video", 0, center_hz=5806e6), make_link("frsky", 0)]
    live = SimulatedIq(Receiver(links), 2.3, band_plan("2420-2450,5780-5825"))
    path = write_sigmf(tmp_path / "scan.sigmf-meta", live.chunks())
    windows = windows_of(drodetect.iq_file_source(path), drodetect.rf_chain(rf.RATE, "ci8"))
    assert [w.details for w in windows] == [w.details for w in score_iq(live)]
    assert {link["family"] for link in windows[-1].details["links"]} == {"analog-video", "frsky"}
    assert len({span["low_hz"] for window in windows for span in window.details["spans"]}) == 5


def test_a_saturated_band_degrades_visibly_and_still_shows_droneid(tmp_path):
    samples = rf.crowded(0.65)
    link = make_link("droneid", 0, snr_db=25, center_hz=TUNING_HZ, fading=False)
    samples = samples // 2 + Receiver([link]).capture(0, len(samples), TUNING_HZ) // 2
    records = records_of(stock_source(samples, tmp_path), drodetect.rf_chain(rf.RATE, "ci8"))
    (health,) = (record for record in records if isinstance(record, drodetect.Health))
    (window,) = (record for record in records if isinstance(record, drodetect.Window))
    assert (health.state, "saturated" in health.detail) == ("degraded", True)
    assert window.details["skipped"] > 0
    assert [link["family"] for link in window.details["links"]] == ["dji-droneid"]


def test_the_papers_chain_scores_each_vector_and_ignores_the_dc_spike(svm, tmp_path):
    samples = np.concatenate(
        [stranger(0.02, -99), stranger(0.02, 10), stranger(0.02, -99) + np.int8(40)]
    )
    psd = drodetect.averaged_psd(rf.RATE, window_s=PSD_WINDOW_S, sample_format="ci8")
    windows = windows_of(stock_source(samples, tmp_path), psd, drodetect.psd_classifier(svm))
    assert [window.detected for window in windows] == [False, False, True, True, False, False]
    assert [window.end_s for window in windows] == pytest.approx(np.arange(1, 7) * PSD_WINDOW_S)


def test_a_sites_svm_adds_its_score_only_at_its_own_tuning(svm, tmp_path):
    def records(samples, tuning_hz):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.sigmf-meta"
        source = drodetect.iq_file_source(write_sigmf(path, [Chunk(samples, 0, False, tuning_hz)]))
        return records_of(source, drodetect.rf_chain(rf.RATE, "ci8", model=svm))[1:-1]

    (own,) = records(stranger(0.03, 10), TUNING_HZ)
    assert own.detected and not own.details["links"]
    health, other = records(stranger(0.03, 10), 2465e6)
    assert not other.detected and "psd_score" not in other.details
    assert "2450 MHz" in health.detail
    (video,) = records(rf.received(rf.fm_video(0.03), 6e6, -3, offset_hz=-4e6), TUNING_HZ)
    assert video.score >= 7


@pytest.mark.parametrize("block", ["rf_chain", "psd_classifier"])
def test_a_model_that_does_not_fit_is_refused(svm, tone_model, block):
    make = getattr(drodetect, block)
    with pytest.raises(drodetect.InputError, match=r"site\.onnx: trained at 20 MS/s"):
        make(model=svm, sample_rate=10e6)
    with pytest.raises(drodetect.InputError, match=r"site\.onnx: trained at 2450 MHz"):
        make(model=svm, sample_rate=rf.RATE, center_hz=5800e6)
    with pytest.raises(drodetect.InputError, match="a model for audio"):
        make(model=tone_model, sample_rate=rf.RATE)


def test_detect_is_quiet_about_a_learned_camera(tmp_path, drodetect_cli):
    camera = Chunk(rf.received(rf.fm_video(0.03), 6e6, 15), 0, False, 5800e6)
    path = write_sigmf(tmp_path / "yard.sigmf-meta", [camera])
    learn_site([Surveyor(rf.RATE, "ci8").survey(open_iq(path).chunks())]).site.save(tmp_path / "s")
    (window,) = drodetect_cli("detect", "--json", "--rf-site", tmp_path / "s", path).lines
    assert not window["detected"]
    assert [link["family"] for link in window["site_links"]] == ["analog-video"]
