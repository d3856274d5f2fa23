#include "ble_demodulator.h"

#include <volk/volk.h>

#include <cmath>
#include <numeric>

namespace gr::drodetect
{
namespace
{

constexpr int samples_per_bit = 4, address_bits = 32;
constexpr std::uint32_t access_address = 0x8E89BED6;
constexpr int header_size = 2, shortest_payload = 6, longest_payload = 37, crc_size = 3;
constexpr int packet_bits = address_bits + 8 * (header_size + longest_payload + crc_size);
constexpr float least_match = 0.72f, reference_gain = 0.35f;

//! The turn during the middle one of three bits. The two filters spread each into its neighbours.
const auto turns = [] {
    std::array<cf32, 8> values;
    for (int bits = 0; bits < 8; bits++) {
        const auto sign = [&](int bit) { return bits >> bit & 1 ? 1 : -1; };
        values[bits] =
            std::polar<float>(1, M_PI / 2 * (0.72 * sign(1) + 0.14 * (sign(0) + sign(2))));
    }
    return values;
}();

//! The turns of the access address, a bit apart. The bit before it ends the preamble.
const auto address_turns = [] {
    std::array<cf32, address_bits - 1> values;
    for (int bit = 0; bit < address_bits - 1; bit++)
        values[bit] = turns[(std::uint64_t(access_address) << 1 | 1) >> bit & 7];
    return values;
}();

//! The likeliest bits, by Viterbi's algorithm over the last two. Each path keeps its own idea of
//! the phase, with a short memory, because senders drift and their deviation is inexact.
std::array<std::uint8_t, packet_bits> detect(const cf32* samples)
{
    struct path {
        float metric;
        cf32 reference;
    };
    std::array<path, 4> paths;
    paths.fill({0, samples[0]});
    std::array<std::array<std::uint8_t, 4>, packet_bits> origins;
    for (int bit = 0; bit < packet_bits; bit++) {
        const cf32 sample = samples[(bit + 1) * samples_per_bit];
        std::array<path, 4> next;
        next.fill({-INFINITY, 0});
        origins[bit].fill(0);
        for (int bits = 0; bits < 8; bits++) {
            const path& from = paths[bits % 4];
            const cf32 expected = from.reference * turns[bits];
            const float metric = from.metric + (sample * std::conj(expected)).real() /
                                                   std::sqrt(std::norm(expected) + 1e-36f);
            if (metric > next[bits / 2].metric) {
                next[bits / 2] = {metric, expected + reference_gain * (sample - expected)};
                origins[bit][bits / 2] = bits % 4;
            }
        }
        paths = next;
    }
    int state = std::max_element(paths.begin(), paths.end(),
                                 [](auto& a, auto& b) { return a.metric < b.metric; }) -
                paths.begin();
    std::array<std::uint8_t, packet_bits> bits;
    for (int bit = packet_bits - 1; bit >= 0; state = origins[bit--][state])
        bits[bit] = state % 2;
    return bits;
}

std::optional<bytes> pdu_in(const std::array<std::uint8_t, packet_bits>& bits, int channel)
{
    bytes data((packet_bits - address_bits) / 8);
    int whitening = 0x40 | channel;
    for (int bit = 0; bit < packet_bits - address_bits; bit++) {
        data[bit / 8] |= (bits[address_bits + bit] ^ (whitening & 1)) << bit % 8;
        whitening = whitening >> 1 ^ (whitening & 1 ? 0x44 : 0);
    }
    if (data[1] < shortest_payload || data[1] > longest_payload)
        return {};
    data.resize(header_size + data[1] + crc_size);
    if (reflected_crc(data, 0xDA6000, 0xAAAAAA) != 0)
        return {};
    data.resize(data.size() - crc_size);
    return data;
}

} // namespace

ble_demodulator::ble_demodulator(const iq_history& history, const frame_filter& filter)
    : d_filter(filter), d_input(history, samples_per_bit * 1e6, 560e3, 3e-6 * history.sample_rate)
{
}

void ble_demodulator::reset()
{
    d_searched = {long_ago, 0};
    d_last_packet = long_ago;
}

std::optional<demodulated> ble_demodulator::demodulate(ble_starts::start start)
{
    // Searches at neighbouring offsets may find the same packet.
    if (!find_access_address(start) ||
        d_address < d_last_packet + address_bits * samples_per_bit * d_input.step)
        return {};
    const cf32* samples = d_input.read(d_address, (packet_bits + 1) * samples_per_bit, d_offset_hz);
    const auto bits = detect(samples);
    // Only the right channel's whitening gives a good checksum, so the tuning need not be known.
    for (const advertising_channel& channel : advertising_channels)
        if (auto pdu = pdu_in(bits, channel.number); pdu && d_filter.wants(*pdu)) {
            d_last_packet = d_address;
            const int count = address_bits * samples_per_bit;
            return demodulated{d_address - 8 * samples_per_bit * d_input.step, d_offset_hz,
                               correlate(samples, samples, count).real() / count, std::move(*pdu)};
        }
    return {};
}

bool ble_demodulator::find_access_address(ble_starts::start start)
{
    // One packet is reported as several starts in a row.
    const double end = start.earliest + ble_starts::span_s * d_input.rate * d_input.step;
    if (std::abs(start.offset_hz - d_searched.offset_hz) < 400e3)
        start.earliest = std::max(start.earliest, d_searched.earliest);
    const int places = (end - start.earliest) / d_input.step / samples_per_bit + 1;
    if (places <= 0)
        return false;
    d_searched = {sample_index(end), start.offset_hz};

    const int length = places + address_turns.size();
    const cf32* samples =
        d_input.read(start.earliest, (length + 2) * samples_per_bit, start.offset_hz);
    d_changes.resize(length);
    d_sizes.resize(length);
    float best = least_match;
    for (int phase = 0; phase < samples_per_bit; phase++) {
        for (int bit = 0; bit < length; bit++) {
            const cf32* sample = samples + bit * samples_per_bit + phase;
            d_changes[bit] = sample[samples_per_bit] * std::conj(sample[0]);
            d_sizes[bit] = std::norm(d_changes[bit]);
        }
        double energy = std::accumulate(&d_sizes[0], &d_sizes[address_turns.size()], 1e-36);
        for (int bit = 0; bit < places; bit++) {
            const cf32 sum = correlate(&d_changes[bit], address_turns.data(), address_turns.size());
            if (energy > 0 && std::norm(sum) > best * best * energy * address_turns.size()) {
                best = std::sqrt(std::norm(sum) / (energy * address_turns.size()));
                d_address = start.earliest + (bit * samples_per_bit + phase) * d_input.step;
                d_offset_hz = start.offset_hz + std::arg(sum) / (2 * M_PI) * 1e6;
            }
            energy += double(d_sizes[bit + address_turns.size()]) - d_sizes[bit];
        }
    }
    return best > least_match;
}

} // namespace gr::drodetect
