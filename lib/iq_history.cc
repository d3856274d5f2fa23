#include "iq_history.h"
#include "vectorize.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace gr::drodetect
{
namespace
{

// Squares of sums of products of larger samples would overflow.
constexpr float greatest_sample = 1e7f;
constexpr int dc_stretches = 128, dc_stretch = 32;

//! A constant for I and Q in turn defeats the vectoriser, and a short array of them does not.
template <class Value, class Convert>
[[gnu::always_inline]] inline void subtract_dc(float* __restrict out, const Value* __restrict in,
                                               int count, cf32 dc, Convert convert)
{
    constexpr int run = 32;
    float offsets[run];
    std::fill_n(reinterpret_cast<cf32*>(offsets), run / 2, dc);
    for (; count >= run; count -= run, in += run, out += run)
        for (int i = 0; i < run; i++)
            out[i] = convert(in[i]) - offsets[i];
    for (int i = 0; i < count; i++)
        out[i] = convert(in[i]) - offsets[i];
}

DRODETECT_VECTORIZE
void filter(cf32* out, int count, const cf32* in, double first, double step, const float* kernels,
            int taps, int phases)
{
    for (int i = 0; i < count; i++) {
        const auto place = static_cast<std::int64_t>((first + i * step) * phases + 0.5);
        const lanes* samples = as_lanes(in + place / phases);
        const lanes* kernel = as_lanes(kernels + place % phases * 2 * taps);
        lanes sum{};
        for (int k = 0; k < 2 * taps / lane_count; k++)
            sum += samples[k] * kernel[k];
        out[i] = {sum[0] + sum[2] + sum[4] + sum[6], sum[1] + sum[3] + sum[5] + sum[7]};
    }
}

cf32 phasor(double turns) { return std::polar<float>(1, 2 * M_PI * (turns - std::floor(turns))); }

} // namespace

iq_history::iq_history(double sample_rate, sample_format format, double length_s)
    : sample_rate(checked_rate(sample_rate)), format(format), d_capacity(sample_rate * length_s),
      d_bytes(d_capacity * bytes_per_sample(format))
{
}

std::size_t iq_history::push(const void* samples, std::size_t count)
{
    const std::size_t taken = std::min<std::size_t>(count, d_capacity - d_count);
    const std::size_t size = bytes_per_sample(format);
    std::memcpy(d_bytes.data() + d_count * size, samples, taken * size);
    d_count += taken;
    return taken;
}

void iq_history::drop_before(sample_index first)
{
    const std::size_t size = bytes_per_sample(format);
    d_count -= first - d_first;
    std::memmove(d_bytes.data(), d_bytes.data() + (first - d_first) * size, d_count * size);
    d_first = first;
}

void iq_history::measure_dc()
{
    // Quiet stretches count most, or a strong signal would leave more than the offset was.
    d_dc = 0;
    std::complex<double> sum = 0;
    double weights = 0;
    const sample_index stride = std::max<sample_index>(dc_stretch, d_count / dc_stretches);
    for (sample_index first = d_first; first + dc_stretch <= end(); first += stride) {
        cf32 samples[dc_stretch], total = 0;
        read(first, dc_stretch, samples);
        for (const cf32 sample : samples)
            total += sample;
        const double weight = 1 / (correlate(samples, samples, dc_stretch).real() + 1e-30);
        sum += weight / dc_stretch * std::complex<double>(total);
        weights += weight;
    }
    d_dc = weights > 0 ? cf32(sum / weights) : 0;
}

void iq_history::read(sample_index first, int count, cf32* out) const
{
    const int before = std::clamp<sample_index>(d_first - first, 0, count);
    const int held = std::clamp<sample_index>(end() - first - before, 0, count - before);
    std::fill_n(out, before, cf32{});
    std::fill(out + before + held, out + count, cf32{});
    if (held == 0)
        return;
    const void* in = &d_bytes[(first + before - d_first) * bytes_per_sample(format)];
    convert(out + before, in, format, held, d_dc, greatest_sample);
}

const std::int8_t* iq_history::raw_bytes(sample_index first, int count) const
{
    if (format != sample_format::ci8 || first < d_first || first + count > end())
        return nullptr;
    return reinterpret_cast<const std::int8_t*>(&d_bytes[2 * (first - d_first)]);
}

resampler::resampler(const iq_history& history, double rate, double cutoff_hz, int taps)
    : rate(rate), step(history.sample_rate / rate), d_history(history), d_taps((taps + 3) / 4 * 4),
      d_kernels(phases * 2 * d_taps)
{
    const double width = std::min(1.0, 2 * cutoff_hz / history.sample_rate);
    for (int phase = 0; phase < phases; phase++)
        for (int tap = 0; tap < d_taps; tap++) {
            const double x = M_PI * (tap + 1 - d_taps / 2 - double(phase) / phases);
            const double sinc = x == 0 ? width : std::sin(width * x) / x;
            std::fill_n(&d_kernels[2 * (phase * d_taps + tap)], 2,
                        sinc * std::pow(std::cos(x / d_taps), 2));
        }
}

const cf32* resampler::read(double first, int count, double offset_hz)
{
    const bool unchanged = step == 1 && offset_hz == 0 && first == std::floor(first);
    if (int(d_output.size()) < count)
        d_output.resize(count);
    if (unchanged) {
        d_history.read(first, count, d_output.data());
        return d_output.data();
    }
    const int needed = count * step + d_taps + 2;
    if (int(d_input.size()) < needed)
        d_input.resize(needed);
    d_history.read(sample_index(std::floor(first)) + 1 - d_taps / 2, needed, d_input.data());
    if (offset_hz != 0)
        rotate(d_input.data(), d_input.data(), needed, -offset_hz / d_history.sample_rate);
    filter(d_output.data(), count, d_input.data(), first - std::floor(first), step,
           d_kernels.data(), d_taps, phases);
    return d_output.data();
}

DRODETECT_VECTORIZE
void convert(cf32* out, const void* in, sample_format format, int count, cf32 dc, float greatest)
{
    if (format == sample_format::ci8)
        subtract_dc(as_floats(out), static_cast<const std::int8_t*>(in), 2 * count, dc,
                    [](std::int8_t value) { return value * (1.0f / 128); });
    else
        subtract_dc(as_floats(out), static_cast<const float*>(in), 2 * count, dc,
                    [=](float value) { return std::abs(value) < greatest ? value : 0.0f; });
}

DRODETECT_VECTORIZE
void rotate(cf32* out, const cf32* in, int count, double turns_per_sample, double turns)
{
    constexpr int run = 16;
    const cf32 turn = phasor(turns_per_sample);
    cf32 tone[run] = {phasor(turns)}, leap = turn;
    for (int length = 1; length < run; length *= 2, leap *= leap)
        for (int i = 0; i < length; i++)
            tone[length + i] = tone[i] * leap;
    int done = 0;
    for (; done + run <= count; done += run)
#pragma GCC ivdep
        for (int i = 0; i < run; i++) {
            out[done + i] = in[done + i] * tone[i];
            tone[i] *= leap;
        }
    for (int i = 0; done + i < count; i++)
        out[done + i] = in[done + i] * tone[i];
}

// VOLK's kernel takes longer to set up than these short sums take.
DRODETECT_VECTORIZE
cf32 correlate(const cf32* a, const cf32* b, int count)
{
    lanes real{}, imag{};
    int i = 0;
    for (; i + lane_count / 2 <= count; i += lane_count / 2) {
        const lanes x = *as_lanes(a + i), y = *as_lanes(b + i);
        real += x * y;
        imag += x * lanes{y[1], y[0], y[3], y[2], y[5], y[4], y[7], y[6]};
    }
    real += lanes{real[4], real[5], real[6], real[7]};
    imag += lanes{imag[4], imag[5], imag[6], imag[7]};
    cf32 sum{real[0] + real[2] + (real[1] + real[3]), imag[1] + imag[3] - (imag[0] + imag[2])};
    for (; i < count; i++)
        sum += a[i] * std::conj(b[i]);
    return sum;
}

} // namespace gr::drodetect
