#include "spectrogram.h"
#include "vectorize.h"

#include <algorithm>
#include <cstring>

namespace gr::drodetect
{
namespace
{

constexpr double wanted_bin_hz = 156.25e3;
constexpr int max_lags = spectrogram::lags_per_survey + spectrogram::lags_kept;
// Keeps digital silence out of logarithms and divisions.
constexpr float least_power = 1e-24f;
// Larger samples would overflow the powers. They, and NaN, count as silence.
constexpr float greatest_sample = 1e12f;

double checked(double sample_rate)
{
    if (!(sample_rate >= 1e6 && sample_rate <= 250e6))
        throw std::invalid_argument("sample_rate must be from 1 to 250 MS/s");
    return sample_rate;
}

//! The nearest multiple of 16 that FFTW transforms quickly.
int bins_for(double sample_rate)
{
    const double wanted = sample_rate / wanted_bin_hz / 16;
    int best = 1;
    for (int candidate = 2; candidate < 2 * wanted; candidate++) {
        int rest = candidate;
        for (int factor : {2, 3, 5, 7})
            while (rest % factor == 0)
                rest /= factor;
        if (rest == 1 && std::abs(candidate - wanted) < std::abs(best - wanted))
            best = candidate;
    }
    return 16 * best;
}

DRODETECT_VECTORIZE
void widen(float* __restrict out, const std::int8_t* __restrict in, int count)
{
    for (int i = 0; i < count; i++)
        out[i] = in[i] * (1.0f / 128);
}

DRODETECT_VECTORIZE
void copy_finite(float* __restrict out, const float* __restrict in, int count)
{
    for (int i = 0; i < count; i++)
        out[i] = std::abs(in[i]) < greatest_sample ? in[i] : 0.0f;
}

DRODETECT_VECTORIZE
void taper_frames(float* __restrict out, const float* __restrict in, const float* __restrict taper,
                  int bins, int lag)
{
    for (int frame = 0; frame < spectrogram::frames_per_lag; frame++, out += 2 * bins) {
        const float* source = in + 2 * ((frame * lag + 8) / spectrogram::frames_per_lag);
        for (int i = 0; i < 2 * bins; i++)
            out[i] = source[i] * taper[i];
    }
}

DRODETECT_VECTORIZE
void take_powers(float* __restrict powers, level* __restrict levels,
                 const float* __restrict spectra, int count)
{
    for (int i = 0; i < count; i++) {
        const float real = spectra[2 * i], imag = spectra[2 * i + 1];
        powers[i] = real * real + imag * imag + least_power;
        // A float's exponent and the top of its mantissa are its logarithm, to a quarter of a dB.
        std::uint32_t bits;
        std::memcpy(&bits, powers + i, sizeof bits);
        levels[i] = bits >> 19;
    }
}

DRODETECT_VECTORIZE
void average_tile(float* __restrict out, const float* __restrict power, int bins)
{
    for (int bin = 0; bin < bins; bin++) {
        float sum = 0;
        for (int frame = 0; frame < spectrogram::frames_per_tile; frame++)
            sum += power[frame * bins + bin];
        out[bin] = sum / spectrogram::frames_per_tile;
    }
}

// Compilers make poor work of sums across lanes. Four lanes suit SSE and NEON alike.
using lanes = float __attribute__((vector_size(16), may_alias));

inline lanes pair_sums(lanes a, lanes b)
{
    return lanes{a[0], a[2], b[0], b[2]} + lanes{a[1], a[3], b[1], b[3]};
}

inline lanes sum_each(const lanes (&v)[4])
{
    return pair_sums(pair_sums(v[0], v[1]), pair_sums(v[2], v[3]));
}

//! Four groups at a time. Each group is four vectors of two bins.
DRODETECT_VECTORIZE
void correlate_groups(lanes* __restrict coherence, lanes* __restrict powers,
                      const lanes* __restrict powers_before, const lanes* __restrict now,
                      const lanes* __restrict before, int groups)
{
    for (int quad = 0; quad < groups / 4; quad++) {
        lanes power[4]{}, real[4]{}, imag[4]{};
#pragma GCC unroll 16
        for (int i = 0; i < 16; i++) {
            const lanes a = now[16 * quad + i], b = before[16 * quad + i];
            power[i / 4] += a * a;
            real[i / 4] += a * b;
            imag[i / 4] += a * lanes{b[1], b[0], b[3], b[2]};
        }
        for (lanes& parts : imag)
            parts *= lanes{-1, 1, -1, 1};
        powers[quad] = sum_each(power) + least_power;
        const lanes scale = 2 / (powers[quad] + powers_before[quad]);
        const lanes x = scale * sum_each(real), y = scale * sum_each(imag);
        coherence[2 * quad] = lanes{x[0], y[0], x[1], y[1]};
        coherence[2 * quad + 1] = lanes{x[2], y[2], x[3], y[3]};
    }
}

template <class Values> void drop_front(Values& values, std::size_t dropped, std::size_t size)
{
    std::copy(values.begin() + dropped, values.begin() + size, values.begin());
}

float* as_floats(cf32* values) { return reinterpret_cast<float*>(values); }

lanes* as_lanes(void* values) { return static_cast<lanes*>(values); }

} // namespace

spectrogram::spectrogram(double rate, sample_format format)
    : sample_rate(checked(rate)), lag(std::lround(rate / carrier_spacing_hz)), bins(bins_for(rate)),
      groups(bins / bins_per_group), bin_hz(rate / bins), frame_s(lag / rate / frames_per_lag),
      d_format(format), d_fft(bins, frames_per_lag), d_taper(2 * bins),
      d_power(frames_per_lag * bins), d_samples(max_lags * lag + bins),
      d_levels((max_lags + 1) * frames_per_lag * bins),
      d_tiles(max_lags * frames_per_lag / frames_per_tile * bins),
      d_coherence(max_lags * frames_per_lag * groups)
{
    for (int i = 0; i < 2; i++) {
        d_spectra[i].resize(frames_per_lag * bins);
        d_group_power[i].resize(frames_per_lag * groups);
    }
    const double scale = 1 / (bins * std::sqrt(3.0 / 8));
    for (int i = 0; i < bins; i++) {
        // The alternating sign puts the lowest frequency first.
        const double hann = 0.5 - 0.5 * std::cos(2 * M_PI * i / bins);
        d_taper[2 * i] = d_taper[2 * i + 1] = hann * (i % 2 ? -scale : scale);
    }
}

std::size_t spectrogram::push(const void* samples, std::size_t count)
{
    std::size_t taken = 0;
    while (taken < count && !full()) {
        // A lag at a time, so that the samples are transformed while they are in the cache.
        const int needed = (d_lags + 1) * lag + bins - lag / frames_per_lag - d_sample_count;
        const int step = std::min<std::size_t>(needed, count - taken);
        float* out = as_floats(&d_samples[d_sample_count]);
        if (d_format == sample_format::ci8)
            widen(out, static_cast<const std::int8_t*>(samples) + 2 * taken, 2 * step);
        else
            copy_finite(out, static_cast<const float*>(samples) + 2 * taken, 2 * step);
        d_sample_count += step;
        taken += step;
        if (step == needed)
            transform_next_lag();
    }
    return taken;
}

void spectrogram::transform_next_lag()
{
    const int now = d_lags % 2, before = 1 - now, cells = frames_per_lag * bins;
    taper_frames(as_floats(d_fft.input()), as_floats(&d_samples[d_lags * lag]), d_taper.data(),
                 bins, lag);
    d_fft.execute(d_spectra[now].data());
    take_powers(d_power.data(), &d_levels[frames() * bins], as_floats(d_spectra[now].data()),
                cells);
    for (int frame = 0; frame < frames_per_lag; frame += frames_per_tile)
        average_tile(&d_tiles[(frames() + frame) / frames_per_tile * bins], &d_power[frame * bins],
                     bins);

    // The receiver's DC spike would drown the two groups beside it.
    for (int frame = 0; frame < frames_per_lag; frame++)
        std::fill_n(&d_spectra[now][frame * bins + bins / 2 - 1], 3, cf32{});
    // The first lag has no predecessor, and the second overwrites what it writes here.
    const int earlier_frame = std::max(0, frames() - frames_per_lag);
    correlate_groups(as_lanes(&d_coherence[earlier_frame * groups]),
                     as_lanes(d_group_power[now].data()), as_lanes(d_group_power[before].data()),
                     as_lanes(d_spectra[now].data()), as_lanes(d_spectra[before].data()),
                     frames_per_lag * groups);
    d_lags++;
}

void spectrogram::advance()
{
    static_assert(lags_per_survey % 2 == 0 && lags_kept % 2 == 0, "the spectra alternate");
    const int lags = d_lags - lags_kept, frames_dropped = lags * frames_per_lag;
    drop_front(d_samples, lags * lag, d_sample_count);
    drop_front(d_levels, frames_dropped * bins, frames() * bins);
    drop_front(d_tiles, frames_dropped / frames_per_tile * bins, tiles() * bins);
    drop_front(d_coherence, frames_dropped * groups, coherent_frames() * groups);
    d_sample_count -= lags * lag;
    d_dropped += lags * lag;
    d_lags = lags_kept;
    d_first_new_frame = frames();
}

void spectrogram::reset() { d_dropped = d_sample_count = d_lags = d_first_new_frame = 0; }

} // namespace gr::drodetect
