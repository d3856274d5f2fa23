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

class frame_receiver_impl : public frame_receiver
{
public:
    frame_receiver_impl(double sample_rate, const std::string& format_name, double center_hz,
                        std::vector<bytes> markers)
        : frame_receiver(format_name, center_hz), d_filter{std::move(markers)},
          d_history(sample_rate, format, lookback_s + batch_s + lookahead_s)
    {
    }

    void push(const void* samples, std::size_t count) override
    {
        for (const auto* next = static_cast<const char*>(samples); count > 0;) {
            const std::size_t taken = d_history.push(next, count);
            next += taken * bytes_per_sample(format);
            count -= taken;
            if (d_history.full()) {
                search_until(d_history.end() - sample_index(lookahead_s * d_history.sample_rate));
                d_history.drop_before(d_searched -
                                      sample_index(lookback_s * d_history.sample_rate));
            }
        }
    }

    void interrupt() override
    {
        if (d_history.end() == 0)
            return;
        search_until(d_history.end());
        d_origin_s = now_s();
        d_searched = 0;
        d_history.reset();
        d_ofdm.reset();
        d_dsss.reset();
        d_ble.reset();
        d_ble_unsearched.reset();
    }

    std::vector<frame> take() override { return std::exchange(d_found, {}); }

private:
    double now_s() const override { return time_of(d_history.end()); }
    double time_of(double sample) const { return d_origin_s + sample / d_history.sample_rate; }

    void search_until(sample_index end)
    {
        const std::size_t known = d_found.size();
        d_history.measure_dc();
        if (d_history.sample_rate >= least_wifi_rate)
            search_wifi(end);
        if (const auto start = std::exchange(d_ble_unsearched, {}))
            search_bluetooth(*start, end);
        for (const ble_starts::start start : d_ble_places.find(d_searched, end, d_center_hz))
            search_bluetooth(start, end);
        std::sort(d_found.begin() + known, d_found.end(),
                  [](auto& a, auto& b) { return a.time_s < b.time_s; });
        d_searched = end;
    }

    void search_wifi(sample_index end)
    {
        d_wifi_places.find(d_searched, end);
        std::vector<sample_index> preambles;
        for (const sample_index start : d_wifi_places.ofdm) {
            keep(d_ofdm.demodulate(start), false);
            if (d_ofdm.found_preamble())
                preambles.push_back(start);
        }
        if (d_center_hz > highest_dsss_hz)
            return;
        const sample_index near = same_start_s * d_history.sample_rate;
        for (const sample_index start : d_wifi_places.dsss)
            if (const auto next =
                    std::lower_bound(preambles.begin(), preambles.end(), start - near);
                next == preambles.end() || *next > start + near)
                keep(d_dsss.demodulate(start), false);
    }

    //! A packet hard behind another brings no rise in power, so each is followed up.
    void search_bluetooth(ble_starts::start start, sample_index end)
    {
        while (auto packet = d_ble.demodulate(start)) {
            const double length_s = 8e-6 * (packet->data.size() + ble_demodulator::overhead_size);
            start = {sample_index(packet->first_sample + length_s * d_history.sample_rate),
                     packet->offset_hz};
            keep(std::move(packet), true);
            if (start.earliest >= end) {
                d_ble_unsearched = start;
                return;
            }
        }
    }

    void keep(std::optional<demodulated> result, bool is_bluetooth)
    {
        if (result)
            d_found.push_back({is_bluetooth, time_of(std::max(0.0, result->first_sample)),
                               d_center_hz == 0 ? 0 : d_center_hz + result->offset_hz,
                               10 * std::log10(result->power + 1e-30), std::move(result->data)});
    }

    const frame_filter d_filter;
    iq_history d_history;
    wifi_starts d_wifi_places{d_history};
    ble_starts d_ble_places{d_history};
    ofdm_demodulator d_ofdm{d_history, d_filter};
    dsss_demodulator d_dsss{d_history, d_filter};
    ble_demodulator d_ble{d_history, d_filter};
    sample_index d_searched = 0;
    std::optional<ble_starts::start> d_ble_unsearched;
    std::vector<frame> d_found;
};

} // namespace

std::unique_ptr<frame_receiver> frame_receiver::make(double sample_rate,
                                                     const std::string& sample_format,
                                                     double center_hz, std::vector<bytes> markers)
{
    return std::make_unique<frame_receiver_impl>(sample_rate, sample_format, center_hz,
                                                 std::move(markers));
}

} // namespace gr::drodetect
