"""The finders, on textbook waveforms and on the simulator's."""

import json

import numpy as np
import pytest
import scipy.signal
import support_rf as rf
from gnuradio.drodetect.chunk import Chunk
from gnuradio.drodetect.decision.rf_scorer import RfScorer
from gnuradio.drodetect.errors import InputError
from gnuradio.drodetect.rf.survey import PsdSettings, Survey, Surveyor
from gnuradio.drodetect.simulation.air import LOOK_ALIKES, make_look_alike, site_air
from gnuradio.drodetect.simulation.links import LINK_VARIANTS, VIDEO_LINKS, make_link
from gnuradio.drodetect.simulation.receiver import Receiver
from hypothesis import given
from hypothesis import strategies as st

TUNING_HZ = 2431e6


@pytest.mark.parametrize("snr_db", [0, 35])
@pytest.mark.parametrize(
    "options",
    [
        {"picture": "black"},
        {"picture": "bars"},
        {"picture": "snow", "line_hz": 15734.27},
        {"swing_hz": 1.5e6},
        {"swing_hz": -14e6},
        {"emphasis": 1.0, "sound": 0.3},
        {"line_hz": 15590},
        {"line_hz": 15770},
    ],
    ids=str,
)
def test_analog_video_of_any_kind(options, snr_db):
    (survey,) = rf.surveys_of(rf.received(rf.fm_video(0.02, **options), 6e6, snr_db, offset_hz=1e6))
    (video,) = (seen for seen in survey.observations if seen.kind == "analog-video")
    assert video.detail == pytest.approx(options.get("line_hz", 15625), abs=3)
    assert video.offset_hz == pytest.approx(1e6, abs=1e6)


def test_analog_video_that_begins_late_is_found_within_a_tenth_of_a_second_and_then_followed():
    video = rf.received(rf.fm_video(0.064), 6e6, 10)
    noise = rf.received(np.ones(480_000), 1e6, -100)
    surveys = rf.surveys_of(np.concatenate([*[noise] * 13, *[video] * 3]))
    seen = [any(o.kind == "analog-video" for o in survey.observations) for survey in surveys]
    assert 13 <= seen.index(True) <= 17
    assert all(seen[17:20])


def test_other_things_near_the_line_rate_are_not_video():
    time_s = np.arange(400_000) / rf.RATE
    noise = np.random.default_rng(0).standard_normal(800_000).view(complex)
    impostors = {
        "impulses": rf.gated(noise, 4.7e-6, 64e-6),
        "a pulsed carrier": rf.gated(np.exp(2j * np.pi * 2e6 * time_s), 4.7e-6, 64e-6),
        "twice the rate": rf.fm_video(0.02, line_hz=31250),
        "another rate": rf.fm_video(0.02, line_hz=16500),
    }
    for name, signal in impostors.items():
        for snr_db in (0, 25):
            assert not rf.links_in(rf.received(signal, 6e6, snr_db)), name


@pytest.mark.parametrize(("rate", "carriers"), [(10e6, 601), (20e6, 601), (40e6, 1201)])
def test_ocusync_video_is_measured(rate, carriers):
    signal = rf.gated(rf.ofdm(280, carriers, rate=rate), 3.5e-3, 5e-3, rate)
    link = rf.links_in(rf.received(signal, carriers * 15e3, 3, rate=rate), rate)["ocusync-video"]
    assert link["width_hz"] == pytest.approx(carriers * 15e3, abs=0.5e6)
    assert link["offset_hz"] == pytest.approx(0, abs=0.3e6)
    assert link["score"] > 4


def test_ofdm_that_never_pauses_or_is_out_of_band_is_not_ocusync():
    endless = rf.ofdm(700, 601)
    assert not rf.links_in(rf.received(endless, 9e6, 15))
    pausing = rf.received(rf.gated(endless, 3.5e-3, 5e-3), 9e6, 30, offset_hz=-5e6)
    assert not rf.links_in(pausing, center_hz=2400e6)
    assert "ocusync-video" in rf.links_in(pausing, center_hz=2440e6)


@pytest.mark.parametrize(
    ("width_hz", "rate"),
    [(9e6, 10e6), (9e6, 20e6), (17e6, 20e6), (36e6, 20e6), (54e6, 10e6), (54e6, 61.44e6)],
)
def test_o4_is_found_at_5_db_even_when_it_is_wider_than_the_view(width_hz, rate):
    samples = rf.received(rf.o4(0.05, width_hz, rate=rate), min(width_hz, rate), 5, rate=rate)
    for links in rf.links_by_tuning(samples, rate, (0, 2440e6, 5200e6, 5800e6)):
        assert links["ocusync-video"]["score"] > 4
        assert links["ocusync-video"]["width_hz"] == pytest.approx(min(width_hz, rate), rel=0.15)


def test_o4_with_the_long_bursts_of_flight():
    samples = rf.received(rf.o4(0.05, 9e6, symbols=48), 9e6, 5)
    assert all("ocusync-video" in links for links in rf.links_by_tuning(samples))


@pytest.mark.parametrize(
    "cell",
    [
        lambda: rf.lte_tdd(0.03),
        lambda: rf.lte_tdd(0.03, 1201, 34),
        lambda: rf.lte_tdd(0.03).conj(),
        lambda: rf.lte_edge(0.03),
        lambda: rf.new_radio(0.03, references=False),
        lambda: rf.new_radio(0.03, 1273, sync=False),
        lambda: rf.new_radio(0.03, sync=False, symbols_on=14),
    ],
    ids=["lte", "lte-20", "lte-swapped", "lte-edge", "5g-sync", "5g-wide", "5g-phone"],
)
def test_a_cell_is_known_by_its_content_wherever_it_is(cell):
    signal = cell()
    for snr_db in (6, 30):
        samples = rf.received(signal, 9e6, snr_db, offset_hz=0.4567e6)
        assert not any(rf.links_by_tuning(samples))


def test_the_edge_of_a_full_cell_is_known_as_weak_as_a_drone_is():
    for cell, snr_db in enumerate((-2, 0, 2)):
        samples = rf.received(rf.lte_edge(0.03, cell), 8e6, snr_db, offset_hz=2e6 * cell)
        kinds = {seen.kind for survey in rf.surveys_of(samples) for seen in survey.observations}
        assert {"ofdm", "cellular"} <= kinds


def test_a_drones_repeated_reference_symbols_are_not_a_cells():
    link = make_link("ocusync-video", 39, variant="idle", snr_db=5, center_hz=2446.5e6)
    samples = Receiver([link], seed=39).capture(0, 960_000, 2442e6)
    assert "ocusync-video" in rf.links_in(samples, center_hz=2442e6)


def test_a_cell_next_door_does_not_hide_a_drone_in_the_same_view():
    cell, drone = rf.lte_tdd(0.03, rate=40e6), rf.ofdm(420, 601, rate=40e6, seed=1)
    both = 3 * rf.shifted(cell, 7e6, 40e6) + rf.shifted(
        rf.gated(np.roll(drone, 1000), 3e-3, 5e-3, 40e6), -5e6, 40e6
    )
    links = rf.links_in(rf.received(both, 9e6, 20, rate=40e6), 40e6, 2482e6)
    assert links["ocusync-video"]["frequency_hz"] == pytest.approx(2477e6, abs=0.3e6)


def test_a_score_rises_with_the_signal():
    video, o4 = rf.fm_video(0.02), rf.o4(0.05, 9e6)
    for signal, snrs_db in ((video, (-9, -5, 30)), (o4, (0, 3, 30))):
        surveys = [rf.surveys_of(rf.received(signal, 9e6, snr), center_hz=5.8e9) for snr in snrs_db]
        weak, middling, strong = (next(RfScorer().score(s)).score for s in surveys)
        assert -6 < weak < middling - 0.5 < strong - 1


def test_a_burst_is_measured():
    tone = np.pad(np.ones(26_000), (100_123, 400_000))
    samples = rf.received(tone, 0.2e6, 25, offset_hz=-3.3e6)
    (burst,) = (seen for survey in rf.surveys_of(samples) for seen in survey.observations)
    assert burst.start_s == pytest.approx(100_123 / rf.RATE, abs=10e-6)
    assert burst.duration_s == pytest.approx(1.3e-3, abs=20e-6)
    assert burst.offset_hz == pytest.approx(-3.3e6, abs=50e3)
    amplitude = 6 * np.sqrt(10**2.5 * 0.2e6 / rf.RATE) / 128
    assert burst.strength_dbfs == pytest.approx(20 * np.log10(amplitude), abs=1)


@pytest.mark.parametrize(
    ("family", "variant"), [(f, v) for f, variants in LINK_VARIANTS.items() for v in variants]
)
def test_each_simulated_link_is_named(family, variant):
    seconds = 0.06 if family in VIDEO_LINKS else 1.3 if variant in ("lora-50", "dsmx-22") else 0.65
    link = make_link(family, 1, snr_db=15, center_hz=TUNING_HZ + 2e6, variant=variant)
    samples = Receiver([link]).capture(0, round(seconds * rf.RATE), TUNING_HZ)
    links = rf.links_in(samples, center_hz=TUNING_HZ)
    assert list(links) == ["dji-droneid" if family == "droneid" else family]


@pytest.mark.parametrize("kind", [kind for kind in LOOK_ALIKES if kind != "camera"])
def test_no_look_alike_gives_a_link_even_when_it_clips(kind):
    for seed, snr_db in enumerate((15, 45)):
        emitter = make_look_alike(kind, seed, snr_db=snr_db, load=0.5)
        tuning_hz = float(
            np.clip(emitter.center_hz + 3e6, 2401e6, 2476e6 if kind != "v2x" else 6e9)
        )
        samples = Receiver([emitter], seed=seed).capture(0, 6_000_000, tuning_hz)
        assert not rf.links_in(samples, center_hz=tuning_hz)


@pytest.fixture(scope="module")
def busy():
    links = [make_link(f, 0, center_hz=TUNING_HZ) for f in ("ocusync-video", "expresslrs")]
    samples = Receiver(links + site_air(0)).capture(0, 1_100_000, TUNING_HZ)
    return samples, rf.surveys_of(samples)


@given(st.lists(st.integers(0, 1_100_000), max_size=12))
def test_surveys_do_not_depend_on_how_samples_are_cut(busy, cuts):
    samples, expected = busy
    chunks = map(Chunk, np.split(samples, sorted(cuts)))
    assert list(Surveyor(rf.RATE, "ci8").survey(chunks)) == expected


@pytest.mark.parametrize("scale", [2.0**-20, 2.0**-7, 2.0**8])
def test_the_scale_of_floats_does_not_matter(busy, scale):
    samples = (busy[0] * np.float32(scale)).view(np.complex64).ravel()
    kinds = [[seen.kind for seen in survey.observations] for survey in rf.surveys_of(samples)]
    assert kinds == [[seen.kind for seen in survey.observations] for survey in busy[1]]


@pytest.mark.parametrize("value", [0, 1, np.nan, np.inf, 3e38])
@pytest.mark.parametrize("count", [1, 1500, 500_000])
def test_degenerate_samples_give_nothing(value, count):
    surveys = rf.surveys_of(np.full(count, value, np.complex64))
    assert surveys[-1].end_s == pytest.approx(count / rf.RATE)
    assert not any(survey.observations or survey.skipped for survey in surveys)


def test_nothing_is_credited_across_a_retune():
    video = rf.received(rf.fm_video(0.03), 6e6, 10)
    noise = rf.received(np.ones(600_000), 1e6, -100)
    chunks = [Chunk(video, 5.0, False, 5800e6), Chunk(noise, 5.1, True, 5815e6)]
    surveys = list(Surveyor(rf.RATE, "ci8").survey(chunks))
    assert [(s.center_hz, bool(s.observations)) for s in surveys] == (
        [(5800e6, True)] * 2 + [(5815e6, False)] * 2
    )
    assert (surveys[1].end_s, surveys[2].start_s) == pytest.approx((5.03, 5.1))


def test_a_survey_carries_welchs_spectrum_through_json(busy):
    settings = PsdSettings(window_s=0.03)
    surveys = Surveyor(rf.RATE, "ci8", psd=settings).survey([Chunk(busy[0])])
    (survey,) = (survey for survey in surveys if survey.psd)
    stored = Survey.from_json(json.loads(json.dumps(survey.to_json())))
    assert stored.observations
    assert stored.to_values() == survey.to_values()
    samples = (busy[0][:600_000] / 128).view(complex).ravel()
    density = scipy.signal.welch(
        samples, rf.RATE, nperseg=4096, detrend=False, return_onesided=False
    )
    expected_db = 10 * np.log10(np.fft.fftshift(density[1]).reshape(256, 16).mean(axis=1))
    np.testing.assert_allclose(stored.psd.density_db, expected_db, atol=0.01)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 3}, "newer"),
        ({"end_s": "soon"}, "damaged"),
        ({"start_s": float("nan")}, "damaged"),
        ({"observations": [["radar", 0, 0, 0, 0, 0, 0, 0]]}, "damaged"),
        ({"observations": [[1, 2]]}, "damaged"),
    ],
)
def test_a_bad_stored_survey_is_refused(busy, change, cause):
    with pytest.raises(InputError, match=cause):
        Survey.from_json(busy[1][0].to_json() | change)


@pytest.mark.parametrize("rate", [0, 48e3, 1e9, float("nan")])
def test_a_rate_that_cannot_hold_a_link_is_refused(rate):
    with pytest.raises(InputError, match="8 to 100 MS/s"):
        Surveyor(rate)
