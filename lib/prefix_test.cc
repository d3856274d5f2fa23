#include "prefix_test.h"

#include <volk/volk.h>

#include <algorithm>
#include <array>
#include <numeric>

namespace gr::drodetect
{
namespace
{

constexpr int phases = 120; // About 0.6 us each: enough for the burst's bandwidth.
constexpr int prefix_phases = prefix_s / symbol_s * phases + 0.5;
// OFDM has the envelope of noise, with a kurtosis of 2. FSK has 1, and few degrees of freedom, so
// that it correlates by chance.
constexpr double least_kurtosis = 1.48, greatest_kurtosis = 2.8;
constexpr int envelope_samples = 200;
// Bursts of noise, such as Wi-Fi 6 sends in 2 MHz, reach this about once in a million.
constexpr double least_significance = 17;
// The prefix against the rest of the symbol: a repeating payload correlates everywhere.
constexpr double least_contrast = 9;

volk::vector<cf32> band_pass(const spectrogram& view, const observation& burst)
{
    volk::vector<cf32> taps(
        4 * std::lround(1.3 / 4 * view.sample_rate / burst.width_hz + 0.5)); // Whole vectors.
    for (std::size_t i = 0; i < taps.size(); i++)
        taps[i] = std::polar<float>(std::sin(M_PI * (i + 0.5) / taps.size()) / taps.size(),
                                    -2 * M_PI * burst.offset_hz / view.sample_rate * i);
    return taps;
}

} // namespace

bool could_be_ofdm(const observation& burst)
{
    return burst.width_hz >= 0.95e6 && burst.duration_s >= 0.33e-3 && burst.duration_s <= 1.9e-3;
}

std::optional<ofdm_signal> test_prefix(const spectrogram& view, observation burst)
{
    const volk::vector<cf32> taps = band_pass(view, burst);
    const auto filtered = [&](int sample) {
        cf32 value;
        volk_32fc_x2_dot_prod_32fc(&value, view.samples() + sample, taps.data(), taps.size());
        return value;
    };
    // A little early, so as not to miss the first prefix.
    const double start = (burst.start_s - 15e-6 - view.time_of_sample(0)) * view.sample_rate;
    const double first = std::max(0.0, start), step = symbol_s / phases * view.sample_rate;
    const double end = std::min<double>(start + (burst.duration_s + 30e-6) * view.sample_rate,
                                        view.sample_count() - taps.size()) -
                       view.lag;
    const int count = (end - first) / step;
    if (count < 3 * phases)
        return {};

    // A sample of the envelope turns most bursts away for a fraction of the cost.
    double second_moment = 0, fourth_moment = 0;
    for (int i = 0; i < envelope_samples; i++) {
        const double power =
            std::norm(filtered(first + (end - first) * (0.05 + 0.95 * i / envelope_samples)));
        second_moment += power;
        fourth_moment += power * power;
    }
    const double kurtosis = envelope_samples * fourth_moment / (second_moment * second_moment);
    if (!(kurtosis >= least_kurtosis && kurtosis <= greatest_kurtosis))
        return {};

    std::array<cf32, phases> products{};
    std::array<float, phases> powers{};
    for (int i = 0; i < count; i++) {
        const int sample = first + i * step;
        const cf32 early = filtered(sample), late = filtered(sample + view.lag);
        products[i % phases] += early * std::conj(late);
        powers[i % phases] += (std::norm(early) + std::norm(late)) / 2;
    }
    const cf32 mean = std::accumulate(products.begin(), products.end(), cf32{}) / float(phases);

    std::array<float, phases> coherences, angles;
    for (int phase = 0; phase < phases; phase++) {
        cf32 sum = 0;
        float power = 0;
        for (int i = phase; i < phase + prefix_phases; i++) {
            sum += products[i % phases] - mean;
            power += powers[i % phases];
        }
        coherences[phase] = std::abs(sum) / power;
        angles[phase] = std::arg(sum);
    }
    const int best = std::max_element(coherences.begin(), coherences.end()) - coherences.begin();
    double elsewhere = 0;
    for (int i = prefix_phases; i < phases - prefix_phases; i++)
        elsewhere += std::pow(coherences[(best + i) % phases], 2) / (phases - 2 * prefix_phases);
    const double coherence = std::min(coherences[best], 0.99f);

    const double independent_samples = burst.width_hz * prefix_s * count / phases;
    burst.significance = -independent_samples * std::log(1 - coherence * coherence);
    if (burst.significance < least_significance ||
        coherence * coherence < least_contrast * elsewhere)
        return {};
    const double lag_error_s = view.lag / view.sample_rate - 1 / carrier_spacing_hz;
    return ofdm_signal{burst, khz15, first + (best + prefix_phases / 2) * step + taps.size() / 2,
                       -angles[best] / (2 * M_PI) - lag_error_s * burst.offset_hz};
}

} // namespace gr::drodetect
