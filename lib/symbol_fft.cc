#include "symbol_fft.h"

#include <algorithm>

namespace gr::drodetect
{

symbol_fft::symbol_fft(const spectrogram& view, spacing carriers)
    : length(view.lag / carriers), d_view(view), d_size(power_of_two_from(3 * length)),
      d_bins_apart(d_size * carriers * carrier_spacing_hz / view.sample_rate), d_fft(d_size),
      d_bins(d_size)
{
}

void symbol_fft::execute(int first_sample, double lowest, int count, cf32* carriers)
{
    // Time counts from the symbol's middle, so that a bin beside a carrier has its phase.
    const cf32* samples = d_view.samples() + first_sample;
    std::copy(samples + length / 2, samples + length, d_fft.input());
    std::copy(samples, samples + length / 2, d_fft.input() + d_size - length / 2);
    d_fft.execute(d_bins.data());
    // That turns every other carrier over.
    float scale = 1.0f / length;
    const double first_bin = 4 * d_size + lowest * d_bins_apart + 0.5;
    for (int i = 0; i < count; i++, scale = -scale)
        carriers[i] = scale * d_bins[int(first_bin + i * d_bins_apart) & (d_size - 1)];
}

} // namespace gr::drodetect
