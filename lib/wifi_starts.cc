#include "wifi_starts.h"
#include "vectorize.h"

#include <algorithm>
#include <cmath>

namespace gr::drodetect
{
namespace
{

constexpr int blocks_per_read = 32; // They stay in the first cache.
constexpr int rise_blocks = 5, margin_blocks = 2 * rise_blocks + 2;
// Noise passes each test some tens of times a second.
constexpr float repeat_significance = 14, rise_deviations = 5;
// Keeps digital silence out of divisions.
constexpr float least_power = 1e-18f;

//! For each block, its power and its correlation with the samples a lag later.
DRODETECT_VECTORIZE
void sum_blocks(float* powers, cf32* repeats, const cf32* samples, int blocks, int length, int lag)
{
    for (int block = 0; block < blocks; block++, samples += length) {
        const lanes *now = as_lanes(samples), *later = as_lanes(samples + lag);
        lanes power[2]{}, real[2]{}, imag[2]{};
        for (int i = 0; i < length / 4; i += 2)
#pragma GCC unroll 2
            for (int k = 0; k < 2; k++) {
                const lanes a = later[i + k], b = now[i + k];
                power[k] += b * b;
                real[k] += a * b;
                imag[k] += a * lanes{b[1], b[0], b[3], b[2], b[5], b[4], b[7], b[6]};
            }
        lanes sums = real[0] + real[1], total = power[0] + power[1];
        add_pairs(sums, lanes{-1, 1, -1, 1, -1, 1, -1, 1} * (imag[0] + imag[1]));
        add_pairs(total, total);
        add_pairs(sums, total);
        repeats[block] = {sums[0] + sums[4], sums[1] + sums[5]};
        powers[block] = sums[2] + sums[6] + least_power;
    }
}

//! The same for a HackRF's bytes, which go twice as fast as integers. They count half steps.
DRODETECT_VECTORIZE
void sum_byte_blocks(float* powers, cf32* repeats, const std::int8_t* bytes, cf32 dc, int blocks,
                     int length, int lag)
{
    static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
    using pair = std::int16_t __attribute__((may_alias, aligned(1)));
    const std::int16_t dc_i = std::lround(256 * dc.real()), dc_q = std::lround(256 * dc.imag());
    const auto i_of = [=](pair p) -> std::int16_t { return (std::int16_t(p << 8) >> 7) - dc_i; };
    const auto q_of = [=](pair p) -> std::int16_t { return (p >> 7 & ~1) - dc_q; };
    const pair* samples = reinterpret_cast<const pair*>(bytes);
    for (int block = 0; block < blocks; block++, samples += length) {
        int ii = 0, qq = 0, real_i = 0, real_q = 0, forward = 0, backward = 0;
        for (int n = 0; n < (length & ~15); n++) {
            const std::int16_t i = i_of(samples[n]), q = q_of(samples[n]);
            const std::int16_t later_i = i_of(samples[n + lag]), later_q = q_of(samples[n + lag]);
            ii += i * i, real_i += later_i * i, forward += later_q * i;
            qq += q * q, real_q += later_q * q, backward += later_i * q;
        }
        constexpr float scale = 1.0f / (256 * 256);
        powers[block] = scale * (ii + qq) + least_power;
        repeats[block] = scale * cf32(real_i + real_q, forward - backward);
    }
}

//! For each block, how alike it and the next are to what follows, and how far power rises at it.
DRODETECT_VECTORIZE
void compare_blocks(float* __restrict likeness, float* __restrict rises, const float* powers,
                    const cf32* repeats, int blocks)
{
    for (int b = rise_blocks; b < blocks - rise_blocks; b++) {
        // The lagged samples reach a quarter of a block further.
        const float power = 0.875f * powers[b] + powers[b + 1] + 0.125f * powers[b + 2];
        const cf32 repeat = (repeats[b] + repeats[b + 1]) / power;
        likeness[b] = repeat.real() * repeat.real() + repeat.imag() * repeat.imag();
        float before = 0, after = 0;
#pragma GCC unroll 5
        for (int i = 0; i < rise_blocks; i++)
            before += powers[b - 1 - i], after += powers[b + i];
        rises[b] = after / before;
    }
}

bool is_peak(const float* value, int reach)
{
    return std::max_element(value - reach, value + reach + 1) == value;
}

} // namespace

wifi_starts::wifi_starts(const iq_history& history)
    : d_history(history), d_lag(std::lround(0.8e-6 * history.sample_rate)),
      d_block(16 * std::max(1L, std::lround(3.2e-6 / 16 * history.sample_rate))),
      d_samples(blocks_per_read * d_block + d_lag)
{
}

void wifi_starts::find(sample_index first, sample_index end)
{
    // Blocks lie on one grid, so that consecutive searches neither miss nor repeat a start.
    const sample_index origin = (first / d_block - margin_blocks) * d_block;
    const int blocks = end / d_block - first / d_block + 2 * margin_blocks;
    d_repeats.resize(blocks);
    for (auto* values : {&d_powers, &d_likeness, &d_rises})
        values->resize(blocks);
    for (int b = 0; b < blocks; b += blocks_per_read) {
        const int count = std::min(blocks_per_read, blocks - b);
        const sample_index start = origin + b * d_block;
        if (const std::int8_t* bytes = d_history.raw_bytes(start, count * d_block + d_lag)) {
            sum_byte_blocks(&d_powers[b], &d_repeats[b], bytes, d_history.dc(), count, d_block,
                            d_lag);
        } else {
            d_history.read(start, count * d_block + d_lag, d_samples.data());
            sum_blocks(&d_powers[b], &d_repeats[b], d_samples.data(), count, d_block, d_lag);
        }
    }
    compare_blocks(d_likeness.data(), d_rises.data(), d_powers.data(), d_repeats.data(), blocks);

    const float least_likeness = repeat_significance / (2 * d_block);
    const float least_rise = 1 + rise_deviations * std::sqrt(2.0 / (rise_blocks * d_block));
    ofdm.clear();
    dsss.clear();
    for (int b = margin_blocks; b < blocks - margin_blocks; b++) {
        const sample_index start = origin + b * d_block;
        if (d_likeness[b] > least_likeness && is_peak(&d_likeness[b], 1) &&
            is_wide(start, d_repeats[b] + d_repeats[b + 1]))
            ofdm.push_back(start);
        if (d_rises[b] > least_rise && is_peak(&d_rises[b], rise_blocks - 1))
            dsss.push_back(start);
    }
}

//! A narrow signal resembles itself at any short lag. The preamble does not at half its period.
bool wifi_starts::is_wide(sample_index first, cf32 repeat)
{
    d_history.read(first, 2 * d_block + d_lag, d_samples.data());
    const cf32 half = correlate(&d_samples[(d_lag + 1) / 2], d_samples.data(), 2 * d_block);
    return std::norm(half) < 0.64f * std::norm(repeat);
}

} // namespace gr::drodetect
