#include "ble_demodulator.h"
#include "dsss_demodulator.h"
#include "ofdm_demodulator.h"
#include "wifi_starts.h"

#include <cmath>
#include <utility>

namespace gr::drodetect
{
namespace
{

constexpr double lookback_s = 0.5e-3, batch_s = 16e-3;
constexpr double lookahead_s = dsss_demodulator::longest_s + 0.1e-3;
// Narrower views hold too little of a Wi-Fi channel.
constexpr double least_wifi_rate = 8e6;
// 802.11b exists only at 2.4 GHz.
constexpr double highest_dsss_hz = 4e9;
constexpr double same_start_s = 10e-6;
// Smaller steps of the clock correct its drift.
constexpr double greatest_slip_s = 1e-3;

double checked(double sample_rate)
{
    if (!(sample_rate >= 1e6 && sample_rate <= 250e6))
        throw std::invalid_argument("sample_rate must be from 1 to 250 MS/s");
    return sample_rate;
}

} // namespace

struct frame_receiver::state {
    state(double sample_rate, sample_format format, double center_hz, std::vector<bytes> markers)
        : center_hz(center_hz), filter{std::move(markers)},
          history(checked(sample_rate), format, lookback_s + batch_s + lookahead_s),
          wifi_places(history), ble_places(history), ofdm(history, filter), dsss(history, filter),
          ble(history, filter)
    {
    }

    double time_of(double sample) const { return origin_s + sample / history.sample_rate; }

    void search_until(sample_index end)
    {
        const std::size_t known = found.size();
        history.measure_dc();
        if (history.sample_rate >= least_wifi_rate)
            search_wifi(end);
        if (const auto start = std::exchange(ble_unsearched, {}))
            search_bluetooth(*start, end);
        for (const ble_starts::start start : ble_places.find(searched, end, center_hz))
            search_bluetooth(start, end);
        std::sort(found.begin() + known, found.end(),
                  [](auto& a, auto& b) { return a.time_s < b.time_s; });
        searched = end;
    }

    void search_wifi(sample_index end)
    {
        wifi_places.find(searched, end);
        std::vector<sample_index> preambles;
        for (const sample_index start : wifi_places.ofdm) {
            keep(ofdm.demodulate(start), false);
            if (ofdm.found_preamble())
                preambles.push_back(start);
        }
        if (center_hz > highest_dsss_hz)
            return;
        const sample_index near = same_start_s * history.sample_rate;
        for (const sample_index start : wifi_places.dsss)
            if (const auto next =
                    std::lower_bound(preambles.begin(), preambles.end(), start - near);
                next == preambles.end() || *next > start + near)
                keep(dsss.demodulate(start), false);
    }

    //! A packet hard behind another brings no rise in power, so each is followed up.
    void search_bluetooth(ble_starts::start start, sample_index end)
    {
        while (auto packet = ble.demodulate(start)) {
            const double length_s = 8e-6 * (packet->data.size() + ble_demodulator::overhead_size);
            start = {sample_index(packet->first_sample + length_s * history.sample_rate),
                     packet->offset_hz};
            keep(std::move(packet), true);
            if (start.earliest >= end) {
                ble_unsearched = start;
                return;
            }
        }
    }

    void keep(std::optional<demodulated> result, bool is_bluetooth)
    {
        if (result)
            found.push_back({is_bluetooth, time_of(std::max(0.0, result->first_sample)),
                             center_hz == 0 ? 0 : center_hz + result->offset_hz,
                             10 * std::log10(result->power + 1e-30), std::move(result->data)});
    }

    double center_hz;
    const frame_filter filter;
    iq_history history;
    wifi_starts wifi_places;
    ble_starts ble_places;
    ofdm_demodulator ofdm;
    dsss_demodulator dsss;
    ble_demodulator ble;

    double origin_s = 0; //!< The time of the first sample since the last interruption.
    sample_index searched = 0;
    std::optional<ble_starts::start> ble_unsearched;
    std::vector<frame> found;
};

frame_receiver::frame_receiver(double sample_rate, sample_format format, double center_hz,
                               std::vector<bytes> markers)
    : d_state(std::make_unique<state>(sample_rate, format, center_hz, std::move(markers)))
{
}

frame_receiver::~frame_receiver() = default;

sample_format frame_receiver::format() const { return d_state->history.format; }

void frame_receiver::push(const void* samples, std::size_t count)
{
    state& s = *d_state;
    for (const auto* next = static_cast<const char*>(samples); count > 0;) {
        const std::size_t taken = s.history.push(next, count);
        next += taken * bytes_per_sample(format());
        count -= taken;
        if (s.history.full()) {
            s.search_until(s.history.end() - sample_index(lookahead_s * s.history.sample_rate));
            s.history.drop_before(s.searched - sample_index(lookback_s * s.history.sample_rate));
        }
    }
}

void frame_receiver::interrupt()
{
    state& s = *d_state;
    if (s.history.end() == 0)
        return;
    s.search_until(s.history.end());
    s.origin_s = s.time_of(s.history.end());
    s.searched = 0;
    s.history.reset();
    s.ofdm.reset();
    s.dsss.reset();
    s.ble.reset();
    s.ble_unsearched.reset();
}

void frame_receiver::tune(double center_hz)
{
    if (center_hz != d_state->center_hz)
        interrupt();
    d_state->center_hz = center_hz;
}

void frame_receiver::anchor(double time_s)
{
    state& s = *d_state;
    const double jump_s = time_s - s.time_of(s.history.end());
    if (std::abs(jump_s) > greatest_slip_s)
        interrupt();
    s.origin_s += jump_s;
}

std::vector<frame> frame_receiver::take() { return std::exchange(d_state->found, {}); }

} // namespace gr::drodetect
