#include "spectrogram.h"
#include "iq_history.h"
#include "vectorize.h"

#include <volk/volk.h>

#include <algorithm>
#include <cstring>

namespace gr::drodetect
{
namespace
{

constexpr double wanted_bin_hz = 156.25e3;
constexpr int max_lags = spectrogram::lags_per_survey + spectrogram::lags_kept;
constexpr int half_frames = spectrogram::frames_per_lag / 2;
// Keeps digital silence out of logarithms and divisions.
constexpr float least_power = 1e-24f;
// Larger samples would overflow the powers.
constexpr float greatest_sample = 1e12f;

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
void taper_frames(float* __restrict out, const float* __restrict in, const float* __restrict taper,
                  int bins, int lag)
{
    for (int frame = 0; frame < spectrogram::frames_per_lag; frame++, out += 2 * bins) {
        const float* source =
            in + 2 * ((frame % half_frames * lag + 8) / spectrogram::frames_per_lag +
                      frame / half_frames * (lag / 2));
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

//! Leaves the sum of each vector in the lanes of the first.
[[gnu::always_inline]] inline void sum_each(lanes (&v)[8])
{
    add_pairs(v[0], v[1]), add_pairs(v[2], v[3]), add_pairs(v[0], v[2]);
    add_pairs(v[4], v[5]), add_pairs(v[6], v[7]), add_pairs(v[4], v[6]);
    v[0] = __builtin_shufflevector(v[0], v[4], 0, 1, 2, 3, 8, 9, 10, 11) +
           __builtin_shufflevector(v[0], v[4], 4, 5, 6, 7, 12, 13, 14, 15);
}

//! Eight groups at a time. Each group is two vectors of four bins.
DRODETECT_VECTORIZE
void sum_powers(lanes* __restrict powers, const lanes* __restrict spectra, int groups)
{
    for (int eight = 0; eight < groups / 8; eight++, spectra += 16) {
        lanes sums[8];
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++)
            sums[i] = spectra[2 * i] * spectra[2 * i] + spectra[2 * i + 1] * spectra[2 * i + 1];
        sum_each(sums);
        powers[eight] = sums[0] + least_power;
    }
}

//! Four groups at a time, which give a vector of real and imaginary parts.
DRODETECT_VECTORIZE
void correlate_groups(lanes* __restrict coherence, const lanes* __restrict now,
                      const lanes* __restrict before, const float* __restrict powers,
                      const float* __restrict powers_before, int groups)
{
    using quad = float __attribute__((vector_size(16), may_alias, aligned(4)));
    for (int group = 0; group < groups; group += 4) {
        lanes sums[8]{};
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++) {
            const lanes a = now[2 * group + i], b = before[2 * group + i];
            sums[i / 2 * 2] += a * b;
            sums[i / 2 * 2 + 1] += a * __builtin_shufflevector(b, b, 1, 0, 3, 2, 5, 4, 7, 6);
        }
#pragma GCC unroll 4
        for (int i = 1; i < 8; i += 2)
            sums[i] *= lanes{-1, 1, -1, 1, -1, 1, -1, 1};
        sum_each(sums);
        const quad scale = 2 / (*reinterpret_cast<const quad*>(powers + group) +
                                *reinterpret_cast<const quad*>(powers_before + group));
        coherence[group / 4] =
            sums[0] * __builtin_shufflevector(scale, scale, 0, 0, 1, 1, 2, 2, 3, 3);
    }
}

template <class Values> void drop_front(Values& values, std::size_t dropped, std::size_t size)
{
    std::copy(values.begin() + dropped, values.begin() + size, values.begin());
}

} // namespace

spectrogram::spectrogram(double rate, sample_format format)
    : sample_rate(checked_rate(rate)), lag(std::lround(rate / carrier_spacing_hz)),
      bins(bins_for(rate)), groups(bins / bins_per_group), bin_hz(rate / bins),
      frame_s(lag / rate / frames_per_lag), d_format(format), d_fft(bins, frames_per_lag),
      d_taper(2 * bins), d_power(frames_per_lag * bins), d_samples(max_lags * lag + bins),
      d_levels((max_lags + 1) * frames_per_lag * bins),
      d_tiles(max_lags * frames_per_lag / frames_per_tile * bins)
{
    for (int i = 0; i < half_frames * groups; i++)
        d_odd_sample_turns.push_back(std::polar<float>(
            1, -2 * M_PI * (lag % 2) * offset_hz((i % groups + 0.5) * bins_per_group) / rate));
    for (int i = 0; i < 2; i++) {
        d_spectra[i].resize(frames_per_lag * bins);
        d_coherence[i].resize(max_lags * frames_per_lag * groups);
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
        const void* in = static_cast<const char*>(samples) + taken * bytes_per_sample(d_format);
        convert(&d_samples[d_sample_count], in, d_format, step, 0, greatest_sample);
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
    sum_powers(as_lanes(d_group_power[now].data()), as_lanes(d_spectra[now].data()),
               frames_per_lag * groups);
    // Frames from `first` on, with those `distance` before them. The first lag has no predecessor,
    // and what it writes is overwritten.
    const auto correlate = [&](volk::vector<cf32>& coherence, int first, int distance) {
        const int source = first < distance ? before : now;
        const int earlier = (first - distance + frames_per_lag) % frames_per_lag;
        cf32* out = &coherence[std::max(0, frames() + first - distance) * groups];
        correlate_groups(as_lanes(out), as_lanes(&d_spectra[now][first * bins]),
                         as_lanes(&d_spectra[source][earlier * bins]),
                         &d_group_power[now][first * groups],
                         &d_group_power[source][earlier * groups], distance * groups);
        return out;
    };
    correlate(d_coherence[0], 0, frames_per_lag);
    cf32* across = correlate(d_coherence[1], 0, half_frames);
    volk_32fc_x2_multiply_32fc(across, across, d_odd_sample_turns.data(), half_frames * groups);
    correlate(d_coherence[1], half_frames, half_frames);
    d_lags++;
}

void spectrogram::advance()
{
    static_assert(lags_per_survey % 2 == 0 && lags_kept % 2 == 0, "the spectra alternate");
    const int lags = d_lags - lags_kept, frames_dropped = lags * frames_per_lag;
    drop_front(d_samples, lags * lag, d_sample_count);
    drop_front(d_levels, frames_dropped * bins, frames() * bins);
    drop_front(d_tiles, frames_dropped / frames_per_tile * bins, tiles() * bins);
    for (auto& coherence : d_coherence)
        drop_front(coherence, frames_dropped * groups, frames() * groups);
    d_sample_count -= lags * lag;
    d_dropped += lags * lag;
    d_lags = lags_kept;
    d_first_new_frame = frames();
}

void spectrogram::reset() { d_dropped = d_sample_count = d_lags = d_first_new_frame = 0; }

} // namespace gr::drodetect
