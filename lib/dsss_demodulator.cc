#include "dsss_demodulator.h"
#include "vectorize.h"

#include <volk/volk.h>

#include <array>
#include <cmath>
#include <numeric>

namespace gr::drodetect
{
namespace
{

// The short preamble has 56 symbols before its delimiter, and the long one 128.
constexpr int probe_symbols = 40, preamble_symbols = 160, symbols_per_run = 64;
constexpr float least_coherence = 0.5f, greatest_likeness = 0.65f;
constexpr float pulse_gain = 1.0f / 48, reference_gain = 0.25f, turn_gain = 0.01f;
// With the last eight bits before them. The first bit sent is the lowest.
constexpr unsigned long_delimiter = 0xF3A0FF, short_delimiter = 0x05CF00, delimiter_mask = 0xFFFFFF;
constexpr int chips = 11, reach_mhz = 9;

//! The spectrum of a symbol, at each megahertz from its centre.
const auto barker_lines = [] {
    constexpr float barker[chips] = {1, -1, 1, 1, -1, 1, 1, 1, -1, -1, -1};
    std::array<cf32, 2 * reach_mhz + 1> lines{};
    for (int line = 0; line < int(lines.size()); line++) {
        const float angle = M_PI * (line - reach_mhz) / chips;
        const float envelope = angle == 0 ? 1 : std::sin(angle) / angle;
        for (int chip = 0; chip < chips; chip++)
            lines[line] += envelope * barker[chip] * std::polar(1.0f, -angle * (2 * chip + 1));
    }
    return lines;
}();

cf32 unit(cf32 value) { return value * (1 / std::sqrt(std::norm(value) + 1e-36f)); }

DRODETECT_VECTORIZE
void blend(cf32* __restrict pulse, float kept, const cf32* __restrict symbol, cf32 weight,
           int count)
{
    for (int i = 0; i < count; i++)
        pulse[i] = kept * pulse[i] + weight * symbol[i];
}

} // namespace

dsss_demodulator::dsss_demodulator(const iq_history& history, const frame_filter& filter)
    : d_filter(filter), d_length(std::ceil(history.sample_rate / 1e6)),
      d_input(history, d_length * 1e6, history.sample_rate / 2, 16),
      d_products((probe_symbols + 1) * d_length), d_pulse(d_length)
{
}

std::optional<demodulated> dsss_demodulator::demodulate(sample_index start)
{
    if (start < d_busy_until || !synchronise(start))
        return {};
    const int header_bits = find_delimiter();
    if (!header_bits)
        return {};
    constexpr std::uint32_t residue = 0xF0B8;
    const bytes header = read_bytes(6, header_bits);
    const int bits = header[0] == 10 ? 1 : header[0] == 20 ? 2 : 0;
    const int length_us = header[2] | header[3] << 8, size = length_us * bits / 8;
    if (reflected_crc(header, 0x8408, 0xFFFF) != residue || !d_filter.wants_length(size) ||
        (d_symbols + length_us) * 1e-6 > longest_s)
        return {};

    bytes data = read_bytes(1, bits);
    if (!d_filter.wants_type(data[0]))
        return {};
    const bytes rest = read_bytes(size - 1, bits);
    data.insert(data.end(), rest.begin(), rest.end());

    // Resting for half of each frame bounds the work, and still hears one that cuts across it.
    d_busy_until = d_first + d_symbols * d_length * d_input.step / 2;
    if (!strip_fcs(data) || !d_filter.wants(data))
        return {};
    const double power = correlate(d_pulse.data(), d_pulse.data(), d_length).real() / d_length;
    return demodulated{double(start), offset_hz(), power, std::move(data)};
}

//! A symbol times the one before it gives one angle or its opposite, wherever the channel lies.
bool dsss_demodulator::synchronise(sample_index start)
{
    const int n = d_length, skipped = 2 * n;
    const cf32* samples = d_input.read(start, (probe_symbols + 4) * n) + skipped;
    // A narrow signal would pass too, but it also resembles itself a few chips later.
    const int glance = probe_symbols / 4 * n;
    if (std::abs(correlate(samples + n / 4, samples, glance)) >
        greatest_likeness * correlate(samples, samples, glance).real())
        return false;
    volk_32fc_x2_multiply_conjugate_32fc(d_products.data(), samples + n, samples,
                                         d_products.size());
    std::array<cf32, 4 * (probe_symbols + 1)> quarters;
    for (int i = 0; i < int(quarters.size()); i++)
        quarters[i] = std::accumulate(d_products.begin() + i * n / 4,
                                      d_products.begin() + (i + 1) * n / 4, cf32{});
    std::complex<double> best = 0;
    int edge = 0;
    for (int quarter = 0; quarter < 4; quarter++) {
        std::complex<double> squares = 0;
        double energy = 0;
        for (int i = quarter; i < 4 * probe_symbols; i += 4) {
            const std::complex<double> sum =
                quarters[i] + quarters[i + 1] + quarters[i + 2] + quarters[i + 3];
            squares += sum * sum;
            energy += std::norm(sum);
        }
        if (std::norm(squares) > std::max(std::pow(least_coherence * energy, 2), std::norm(best)))
            best = squares, edge = quarter * n / 4;
    }
    if (best == 0.0)
        return false;
    d_turn = std::polar<float>(1, std::arg(best) / 2);
    learn_pulse(samples + edge);
    d_first = start + (skipped + edge) * d_input.step;
    d_symbols = 0;
    d_reference = 0;
    return true;
}

//! The strongest component of the symbols, by power iteration.
void dsss_demodulator::learn_pulse(const cf32* symbols)
{
    const int n = d_length;
    std::copy_n(symbols + probe_symbols / 2 * n, n, d_pulse.begin());
    for (int pass = 0; pass < 3; pass++) {
        std::vector<cf32> sum(n);
        for (const cf32* symbol = symbols; symbol < symbols + probe_symbols * n; symbol += n) {
            const cf32 weight = unit(correlate(d_pulse.data(), symbol, n)) / float(probe_symbols);
            blend(sum.data(), 1, symbol, weight, n);
        }
        d_pulse = sum;
    }
}

//! Returns the bits that each symbol of the header holds, or 0 if there is no delimiter.
int dsss_demodulator::find_delimiter()
{
    // The bits before it are all alike. A wrong one spoils three, seven apart at most.
    int steady_at = 0;
    for (unsigned latest = 0x555555; d_symbols < std::min(preamble_symbols, steady_at + 40);) {
        latest = latest >> 1 | read_symbol(1) << 23;
        if (latest >> 12 == 0 || latest >> 12 == 0xFFF)
            steady_at = d_symbols;
        // `d_turn` may be half a turn out, which inverts every bit.
        for (const unsigned inversion : {0u, delimiter_mask})
            if (const unsigned bits = latest ^ inversion;
                bits == long_delimiter || bits == short_delimiter) {
                d_turn *= inversion ? -1 : 1;
                d_scrambled ^= inversion;
                return bits == long_delimiter ? 1 : 2;
            }
    }
    return 0;
}

//! The next one or two bits, descrambled, the first in bit 0.
int dsss_demodulator::read_symbol(int bits)
{
    const int n = d_length;
    if (d_symbols % symbols_per_run == 0)
        d_run = d_input.read(d_first + d_symbols * n * d_input.step, symbols_per_run * n);
    const cf32* symbol = d_run + d_symbols++ % symbols_per_run * n;
    const cf32 value = unit(correlate(symbol, d_pulse.data(), n));
    blend(d_pulse.data(), 1 - pulse_gain, symbol, pulse_gain * std::conj(value), n);

    const cf32 change = value * std::conj(d_reference * d_turn);
    const bool sideways = bits == 2 && std::abs(change.imag()) > std::abs(change.real());
    const int first = (sideways ? change.imag() : change.real()) < 0;
    const cf32 sent = (sideways ? cf32(0, 1) : cf32(1, 0)) * float(1 - 2 * first);
    d_reference = (1 - reference_gain) * d_reference * d_turn * sent + reference_gain * value;
    d_turn = unit(d_turn * cf32(1, turn_gain * (change * std::conj(sent)).imag()));

    int plain = 0;
    for (int i = 0; i < bits; i++) {
        d_scrambled = d_scrambled << 1 | (first ^ (i & sideways));
        plain |= ((d_scrambled ^ d_scrambled >> 4 ^ d_scrambled >> 7) & 1) << i;
    }
    return plain;
}

bytes dsss_demodulator::read_bytes(int count, int bits_per_symbol)
{
    bytes data(count);
    for (std::uint8_t& byte : data)
        for (int bit = 0; bit < 8; bit += bits_per_symbol)
            byte |= read_symbol(bits_per_symbol) << bit;
    return data;
}

//! `d_turn` gives the offset to within whole megahertz, and the pulse's spectrum tells how many.
//! A strong sender is heard from a part of its channel, so its centre may lie outside the view.
double dsss_demodulator::offset_hz() const
{
    const int n = d_length, lowest = -n / 2;
    const double fraction = std::arg(d_turn) / (2 * M_PI);
    std::vector<cf32> lines(n), turned(n);
    for (int line = 0; line < n; line++) {
        rotate(turned.data(), d_pulse.data(), n, -(lowest + line + fraction) / n);
        lines[line] = std::accumulate(turned.begin(), turned.end(), cf32{});
    }
    float best = 0;
    int best_mhz = 0;
    for (int centre = -reach_mhz / 2; centre < n + reach_mhz / 2; centre++) {
        const int first = std::max(0, centre - reach_mhz);
        const int count = std::min(n, centre + reach_mhz + 1) - first;
        const cf32* expected = &barker_lines[first - centre + reach_mhz];
        const float energy = correlate(expected, expected, count).real();
        for (int delay = -12; delay <= 12; delay++) { // In quarters of a chip.
            rotate(turned.data(), &lines[first], count, delay / (4.0 * chips));
            if (const float match = std::norm(correlate(turned.data(), expected, count)) / energy;
                match > best)
                best = match, best_mhz = lowest + centre;
        }
    }
    return (best_mhz + fraction) * 1e6;
}

} // namespace gr::drodetect
