#define BOOST_TEST_MODULE finders
#include "burst_finder.h"
#include "cellular_finder.h"
#include "droneid_finder.h"
#include "line_finder.h"
#include "ofdm_finder.h"
#include "qa_support.h"

#include <boost/test/unit_test.hpp>

#include <numeric>

using namespace gr::drodetect;
using namespace gr::drodetect::qa;

namespace
{

//! A grey picture: 4.7 us of sync, then porches around the visible line.
samples fm_video(double seconds, double line_hz, double swing_hz)
{
    samples signal(count_of(seconds));
    double turns = 0;
    for (std::size_t i = 0; i < signal.size(); i++) {
        const double us = std::fmod(i / rate_hz, 1 / line_hz) * 1e6;
        const double volts = us < 4.7 ? 0 : us < 10.5 || us > 1e6 / line_hz - 1.5 ? 0.3 : 0.8;
        signal[i] = phasor(turns += swing_hz * (volts - 0.5) / rate_hz);
    }
    return signal;
}

samples droneid(int second_root)
{
    auto rows = random_rows(9, 601);
    rows[3] = zadoff_chu(600, 601), rows[5] = zadoff_chu(second_root, 601);
    return ofdm(rows);
}

//! What the wide finder and then the cellular one report of these symbols, 3.21 MHz up.
std::vector<observation> examined(const std::vector<samples>& rows, spacing carriers)
{
    samples air = noise(0.008);
    add(air, ofdm(rows, carriers * 15e3), 0.77e-3, 3.21e6, rows[0].size() * carriers * 15e3, 10);
    spectrogram view(rate_hz, sample_format::cf32);
    view.push(air.data(), air.size());
    ofdm_finder finder(view, carriers);
    survey result;
    finder.find(result);
    cellular_finder(view, carriers).find(finder.signals(), result);
    return result.observations;
}

} // namespace

BOOST_AUTO_TEST_CASE(a_frames_bins_add_up_to_its_power)
{
    samples air(count_of(1e-3));
    add(air, samples(air.size(), 0.5f), 0, 2.5e6, rate_hz, 0);
    spectrogram view(rate_hz, sample_format::cf32);
    view.push(air.data(), air.size());
    const float* tile = view.tile(3);
    BOOST_CHECK_CLOSE(std::accumulate(tile, tile + view.bins, 0.0), 0.25, 0.1);
    BOOST_CHECK_EQUAL(view.offset_hz(std::max_element(tile, tile + view.bins) - tile), 2.5e6);
}

BOOST_AUTO_TEST_CASE(the_floor_is_the_noise_under_a_signal_that_pauses)
{
    samples air = noise(0.025);
    for (double start_s = 0; start_s < 0.025; start_s += 2e-3)
        add(air, noise(1.2e-3, 1), start_s, 0, rate_hz, 20);
    spectrogram view(rate_hz, sample_format::cf32);
    view.push(air.data(), air.size());
    noise_floor floor(view);
    floor.update();
    BOOST_CHECK_CLOSE(std::accumulate(floor.power().begin(), floor.power().end(), 0.0), 1, 15);
}

BOOST_AUTO_TEST_CASE(noise_alone_gives_nothing)
{
    const samples air = noise(0.025);
    BOOST_TEST(found_by<burst_finder>(air, true).empty());
    BOOST_TEST(found_by<droneid_finder>(air, true).empty());
    BOOST_TEST(found_by<ofdm_finder>(air).empty());
    BOOST_TEST(found_by<line_finder>(air).empty());
}

BOOST_AUTO_TEST_CASE(a_narrow_burst_is_timed_and_placed)
{
    samples air = noise(0.01);
    add(air, samples(count_of(1.3e-3), 1), 4.321e-3, -3.3e6, 0.2e6, 15);
    const auto seen = found_by<burst_finder>(air, true);
    BOOST_REQUIRE_EQUAL(seen.size(), 1);
    BOOST_CHECK_SMALL(seen[0].start_s - 4.321e-3, 20e-6);
    BOOST_CHECK_SMALL(seen[0].duration_s - 1.3e-3, 30e-6);
    BOOST_CHECK_SMALL(seen[0].offset_hz + 3.3e6, 50e3);
    BOOST_TEST(seen[0].significance == 0);
}

BOOST_AUTO_TEST_CASE(a_burst_is_followed_under_a_wide_signal)
{
    samples air = noise(0.01);
    add(air, samples(count_of(3e-3), 1), 2e-3, 1e6, 0.2e6, 20);
    add(air, noise(0.5e-3, 1), 3e-3, 0, rate_hz, 30);
    const auto seen = found_by<burst_finder>(air, true);
    BOOST_REQUIRE_EQUAL(seen.size(), 1);
    BOOST_CHECK_SMALL(seen[0].duration_s - 3e-3, 30e-6);
    BOOST_TEST(seen[0].detail == hidden_middle);
}

BOOST_AUTO_TEST_CASE(only_a_burst_with_15_khz_carriers_has_the_prefix)
{
    samples air = noise(0.01);
    add(air, ofdm(random_rows(7, 73)), 2e-3, 4e6, 1.1e6, 15);
    add(air, ofdm(random_rows(10, 55), 20e3), 6e-3, 4e6, 1.1e6, 15);
    const auto seen = found_by<burst_finder>(air, true);
    BOOST_REQUIRE_EQUAL(seen.size(), 2);
    BOOST_TEST(seen[0].significance > 20);
    BOOST_TEST(seen[1].significance == 0);
}

BOOST_AUTO_TEST_CASE(wide_ofdm_has_its_width_and_gaps_measured)
{
    samples air = noise(0.022);
    for (int frame = 0; frame < 4; frame++)
        add(air, ofdm(random_rows(49, 601, frame)), frame * 5e-3 + 1e-4, 3e6, 9e6, 3);
    const auto seen = found_by<ofdm_finder>(air);
    BOOST_REQUIRE_EQUAL(seen.size(), 1);
    BOOST_CHECK_SMALL(seen[0].offset_hz - 3e6, 0.2e6);
    BOOST_CHECK_SMALL(seen[0].width_hz - 9e6, 0.4e6);
    BOOST_CHECK_SMALL(seen[0].duration_s - 14e-3, 2e-3);
    BOOST_TEST(seen[0].detail == 4);
}

BOOST_AUTO_TEST_CASE(a_carrier_is_not_ofdm)
{
    samples air = noise(0.02);
    add(air, samples(air.size(), 1), 0, 2e6, 0.1e6, 40);
    BOOST_TEST(found_by<ofdm_finder>(air).empty());
}

BOOST_AUTO_TEST_CASE(droneid_needs_both_of_its_roots)
{
    samples air = noise(0.006);
    add(air, droneid(147), 1e-3, -2.34e6, 9e6, 0);
    add(air, droneid(148), 4e-3, -2.34e6, 9e6, 10);
    const auto seen = found_by<droneid_finder>(air, true);
    BOOST_REQUIRE_EQUAL(seen.size(), 1);
    BOOST_CHECK_SMALL(seen[0].start_s - 1e-3, 15e-6);
    BOOST_CHECK_SMALL(seen[0].offset_hz + 2.34e6, 1e6);
}

BOOST_AUTO_TEST_CASE(analog_video_gives_its_line_rate_in_either_polarity)
{
    for (auto [line_hz, swing_hz] : {std::pair{15625.0, 6e6}, {15734.0, -4e6}}) {
        samples air = noise(0.02);
        add(air, fm_video(0.02, line_hz, swing_hz), 0, 1e6, 6e6, 0);
        const auto seen = found_by<line_finder>(air);
        BOOST_REQUIRE_EQUAL(seen.size(), 1);
        BOOST_CHECK_SMALL(seen[0].detail - line_hz, 3.0);
        BOOST_CHECK_SMALL(seen[0].offset_hz - 1e6, 0.7e6);
    }
}

BOOST_AUTO_TEST_CASE(video_at_another_line_rate_is_not_reported)
{
    samples air = noise(0.02);
    add(air, fm_video(0.02, 16500, 6e6), 0, 0, 6e6, 15);
    BOOST_TEST(found_by<line_finder>(air).empty());
}

BOOST_AUTO_TEST_CASE(each_spacing_is_found_only_by_its_own_finder)
{
    const auto seen = examined(random_rows(28, 301), khz30);
    BOOST_REQUIRE_EQUAL(seen.size(), 1);
    BOOST_CHECK(seen[0].kind == waveform::ofdm_30khz);
    BOOST_CHECK_SMALL(seen[0].width_hz - 9e6, 0.4e6);
    samples air = noise(0.008);
    add(air, ofdm(random_rows(200, 301), 30e3), 0, 0, 9e6, 30);
    BOOST_TEST(found_by<ofdm_finder>(air).empty());
}

BOOST_AUTO_TEST_CASE(lte_is_known_by_its_synchronisation_signal)
{
    auto rows = random_rows(35, 601);
    const samples sync = zadoff_chu(29, 63);
    std::copy(sync.begin(), sync.end(), rows[20].begin() + 269);
    const auto seen = examined(rows, khz15);
    BOOST_REQUIRE_EQUAL(seen.size(), 2);
    BOOST_CHECK(seen[1].kind == waveform::cellular);
    BOOST_CHECK_SMALL(seen[1].offset_hz - 3.21e6, 0.1e6);
}

BOOST_AUTO_TEST_CASE(a_wide_reference_of_the_same_slope_is_not_lte)
{
    auto rows = random_rows(35, 601);
    rows[20] = zadoff_chu(277, 601); // 277 / 601 is 29 / 63 to a tenth of a percent.
    BOOST_TEST(examined(rows, khz15).size() == 1);
}

BOOST_AUTO_TEST_CASE(v2x_needs_all_four_of_its_references)
{
    auto rows = random_rows(13, 401);
    for (int symbol : {2, 5, 8})
        rows[symbol] = zadoff_chu(17 * symbol, 401);
    BOOST_TEST(examined(rows, khz15).size() == 1);
    rows[11] = zadoff_chu(99, 401);
    BOOST_TEST(examined(rows, khz15).size() == 2);
}

BOOST_AUTO_TEST_CASE(a_comb_is_5g_after_data_but_may_be_a_preamble_before_it)
{
    for (auto [symbol, reports] : {std::pair{2, 1u}, {11, 2u}}) {
        auto rows = random_rows(14, 300);
        for (int carrier = 0; carrier < 300; carrier++)
            rows[symbol][carrier] *= carrier % 2 ? std::sqrt(2.0f) : 0;
        BOOST_TEST(examined(rows, khz30).size() == reports);
    }
}
