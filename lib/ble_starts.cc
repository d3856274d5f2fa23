#include "ble_starts.h"

#include <volk/volk.h>

#include <algorithm>
#include <cmath>

namespace gr::drodetect
{
namespace
{

constexpr double interval_s = 64e-6;
// Noise passes at one channel a few times a second.
constexpr float least_contrast = 3;

} // namespace

ble_starts::ble_starts(const iq_history& history)
    : d_history(history), d_bins(1 << std::lround(std::log2(history.sample_rate * 8e-6))),
      d_bin_hz(history.sample_rate / d_bins), d_interval(interval_s * history.sample_rate),
      d_reach(std::lround(400e3 / d_bin_hz)), d_flank(std::lround(1e6 / d_bin_hz)), d_fft(d_bins),
      d_spectrum(d_bins), d_taper(d_bins)
{
    for (int i = 0; i < d_bins; i++) // The alternating sign puts the lowest frequency first.
        d_taper[i] = std::sin(M_PI * (i + 0.5) / d_bins) * (i % 2 ? -1 : 1);
    d_powers.fill(std::vector<float>(d_bins));
    d_runs = d_powers;
}

std::vector<ble_starts::start> ble_starts::find(sample_index first, sample_index end,
                                                double center_hz)
{
    std::vector<int> watched;
    if (center_hz == 0)
        for (int bin = d_reach; bin < d_bins - d_reach; bin += 2)
            watched.push_back(bin);
    for (const advertising_channel& channel : advertising_channels)
        if (const double bin = d_bins / 2 + (channel.center_hz - center_hz) / d_bin_hz;
            bin >= d_reach && bin <= d_bins - 1 - d_reach)
            watched.push_back(std::lround(bin));
    std::vector<start> starts;
    if (watched.empty())
        return starts;

    // A start is searched when its third spectrum has been taken.
    const sample_index first_probe = first / d_interval + run - 1;
    for (sample_index probe = first_probe - 2 * run + 1; probe < first_probe; probe++)
        take_spectrum(probe);
    for (sample_index probe = first_probe; probe < end / d_interval + run - 1; probe++) {
        take_spectrum(probe);
        float strongest = 0;
        int best = 0;
        for (const int bin : watched)
            if (const float rise = new_power(probe, bin, center_hz != 0); rise > strongest)
                strongest = rise, best = bin;
        if (strongest > 0)
            starts.push_back({(probe - run) * d_interval, (best - d_bins / 2) * d_bin_hz});
    }
    return starts;
}

void ble_starts::take_spectrum(sample_index probe)
{
    d_history.read(probe * d_interval, d_bins, d_fft.input());
    volk_32fc_32f_multiply_32fc(d_fft.input(), d_fft.input(), d_taper.data(), d_bins);
    d_fft.execute(d_spectrum.data());
    volk_32fc_magnitude_squared_32f(d_powers[slot(probe)].data(), d_spectrum.data(), d_bins);
    static_assert(run == 3);
    float* sums = d_runs[slot(probe)].data();
    volk_32f_x2_add_32f(sums, d_powers[slot(probe)].data(), d_powers[slot(probe - 1)].data(),
                        d_bins);
    volk_32f_x2_add_32f(sums, sums, d_powers[slot(probe - 2)].data(), d_bins);
}

//! Zero unless the channel stands out.
float ble_starts::new_power(sample_index probe, int bin, bool is_known_channel) const
{
    const float now = power(probe, bin - d_reach, bin + d_reach);
    const float before = power(probe - run, bin - d_reach, bin + d_reach);
    if (now <= least_contrast * before)
        return 0;
    const float below = power(probe, bin - d_flank - d_reach, bin - d_flank),
                above = power(probe, bin + d_flank, bin + d_flank + d_reach);
    // One flank may hold Wi-Fi. Anywhere else than at a known channel, that would be Wi-Fi's edge.
    const float flank = is_known_channel ? std::min(below, above) : std::max(below, above);
    return now > least_contrast * flank ? now - before : 0;
}

//! The mean over a run of spectra. A bin beyond the view stands for the one at its edge.
float ble_starts::power(sample_index last_probe, int low_bin, int high_bin) const
{
    float sum = 1e-30f;
    const std::vector<float>& sums = d_runs[slot(last_probe)];
    for (int bin = low_bin; bin <= high_bin; bin++)
        sum += sums[std::clamp(bin, 0, d_bins - 1)];
    return sum / (high_bin - low_bin + 1);
}

} // namespace gr::drodetect
