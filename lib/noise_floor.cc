#include "noise_floor.h"
#include "vectorize.h"

#include <algorithm>

namespace gr::drodetect
{
namespace
{

// These steps make a window of 21 bins.
constexpr int window_steps[] = {1, 2, 4, 8, 5};
constexpr int window_reach = 20, padding = 48;
// A quarter of a millisecond: even the densest control link leaves gaps this long.
constexpr int tiles_per_mean = 8;
// Means of noise alone stay within this of the least of them.
constexpr float quiet_ratio = 1.9f;
constexpr float greatest_rise = 1.25f;

DRODETECT_VECTORIZE
void erode_and_dilate(float* __restrict first, float* __restrict second, int count)
{
    for (int step : window_steps) {
        for (int i = 0; i < count; i++)
            second[i] = std::min(first[i], first[i + step]);
        std::swap(first, second);
    }
    for (int step : window_steps) {
        for (int i = 0; i < count; i++)
            second[i] = std::max(first[i], first[i + step]);
        std::swap(first, second);
    }
}

DRODETECT_VECTORIZE
void average(float* __restrict mean, float* __restrict least, const float* __restrict tiles,
             int count, int bins)
{
    std::fill_n(mean, bins, 0.0f);
    for (int tile = 0; tile < count; tile++)
        for (int bin = 0; bin < bins; bin++)
            mean[bin] += tiles[tile * bins + bin] * (1.0f / count);
    for (int bin = 0; bin < bins; bin++)
        least[bin] = std::min(least[bin], mean[bin]);
}

} // namespace

narrow_signal_eraser::narrow_signal_eraser(const spectrogram& view)
    : d_bins(view.bins), d_first(view.bins + 2 * padding), d_second(d_first.size())
{
}

const float* narrow_signal_eraser::operator()(const float* spectrum)
{
    // Whatever touches the edge of the view may go on beyond it.
    std::fill_n(d_first.begin(), window_reach, spectrum[0]);
    std::copy_n(spectrum, d_bins, d_first.begin() + window_reach);
    std::fill_n(d_first.begin() + window_reach + d_bins, padding, spectrum[d_bins - 1]);
    erode_and_dilate(d_first.data(), d_second.data(), d_bins + padding);
    return d_first.data();
}

noise_floor::noise_floor(const spectrogram& view) : d_view(view), d_erase_narrow(view) {}

void noise_floor::update()
{
    const int bins = d_view.bins;
    const int count = std::min(tiles_per_mean, d_view.tiles()), means = d_view.tiles() / count;
    std::vector<float> least(bins, INFINITY), sums(bins), counts(bins);
    d_means.resize(means * bins);
    for (int i = 0; i < means; i++)
        average(&d_means[i * bins], least.data(), d_view.tile(i * count), count, bins);
    for (int i = 0; i < means; i++)
        for (int bin = 0; bin < bins; bin++) {
            const float mean = d_means[i * bins + bin], quiet = mean <= quiet_ratio * least[bin];
            sums[bin] += quiet * mean;
            counts[bin] += quiet;
        }
    for (int bin = 0; bin < bins; bin++)
        sums[bin] /= counts[bin];

    if (!d_power.empty()) {
        for (int bin = 0; bin < bins; bin++)
            d_power[bin] = std::min(sums[bin], greatest_rise * d_power[bin]);
        return;
    }
    d_power = sums;
    // One burst can fill a short capture, and must not become its floor.
    if (!d_view.full()) {
        const float* wide = d_erase_narrow(sums.data());
        for (int bin = 0; bin < bins; bin++)
            d_power[bin] = std::min(sums[bin], 1.5f * wide[bin]);
    }
}

} // namespace gr::drodetect
