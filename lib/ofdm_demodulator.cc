#include "ofdm_demodulator.h"

#include <volk/volk.h>

#include <cmath>
#include <numeric>

namespace gr::drodetect
{
namespace
{

constexpr int carriers = ofdm_demodulator::carriers, middle = carriers / 2;
constexpr int coded_bits = 48, data_bits = 24, service_bits = 16, tail_bits = 6;
constexpr int six_megabits = 0b1011;
// Enough for the scrambler's seed, the frame's first byte, and the code to settle after it.
constexpr int opening_bits = 3 * data_bits;
// Noise matches by 1 on average, and a clean preamble by 50.
constexpr float least_training_match = 7;
constexpr float channel_gain = 1.0f / 12, noise_gain = 1.0f / 8, drift_gain = 0.1f;

constexpr auto long_training = [] {
    std::array<float, carriers> values{};
    for (int k = 0; k < carriers; k++) {
        const char sign = "++--++-+-++++++--++-+-++++0+--++-+-+-----++--+-+-++++"[k];
        values[k] = (sign == '+') - (sign == '-');
    }
    return values;
}();

constexpr auto pilots = [] {
    std::array<float, carriers> values{};
    values[middle - 21] = values[middle - 7] = values[middle + 7] = 1;
    values[middle + 21] = -1;
    return values;
}();

//! The carrier of each coded bit, through the interleaver.
constexpr auto carrier_of_bit = [] {
    std::array<int, coded_bits> data{}, places{};
    for (int k = 0, count = 0; k < carriers; k++)
        if (k != middle && pilots[k] == 0)
            data[count++] = k;
    for (int bit = 0; bit < coded_bits; bit++)
        places[bit] = data[3 * (bit % 16) + bit / 16];
    return places;
}();

constexpr int next_scrambler_bit(int& state)
{
    const int bit = (state >> 3 ^ state >> 6) & 1;
    state = (state << 1 | bit) & 127;
    return bit;
}

constexpr auto pilot_signs = [] {
    std::array<float, 127> signs{};
    int state = 127;
    for (float& sign : signs)
        sign = 1 - 2 * next_scrambler_bit(state);
    return signs;
}();

//! From each carrier of the long training symbol to the next.
const auto training_steps = [] {
    std::array<cf32, carriers - 1> steps;
    for (int k = 0; k + 1 < carriers; k++)
        steps[k] = long_training[k] * long_training[k + 1];
    return steps;
}();

int number_in(const std::uint8_t* bits, int count)
{
    int value = 0;
    for (int i = 0; i < count; i++)
        value |= bits[i] << i;
    return value;
}

//! The service field starts with zeros, so its first seven bits are the scrambler's state.
bytes descramble(const std::vector<std::uint8_t>& bits)
{
    int state = 0;
    for (int i = 0; i < 7; i++)
        state = state << 1 | bits[i];
    bytes data((bits.size() - service_bits) / 8);
    for (int i = 7; i < int(bits.size()); i++)
        if (const int bit = bits[i] ^ next_scrambler_bit(state); i >= service_bits)
            data[(i - service_bits) / 8] |= bit << i % 8;
    return data;
}

} // namespace

ofdm_demodulator::ofdm_demodulator(const iq_history& history, const frame_filter& filter)
    : d_filter(filter), d_size(64 * std::ceil(history.sample_rate / 20e6)),
      d_input(history, d_size / 3.2e-6, history.sample_rate / 2, 24), d_fft(d_size), d_bins(d_size),
      d_steps(d_size + carriers)
{
}

std::optional<demodulated> ofdm_demodulator::demodulate(sample_index start)
{
    d_found_preamble = start >= d_busy_until && synchronise(start);
    if (!d_found_preamble)
        return {};
    double power = 0;
    for (const cf32 gain : d_channel)
        power += std::norm(gain) / d_size / d_size;

    decode_symbols(data_bits);
    const auto signal = d_code.bits(data_bits, true);
    const int size = number_in(&signal[5], 12);
    if (number_in(&signal[0], 5) != six_megabits ||
        std::accumulate(&signal[0], &signal[18], 0) % 2 || !d_filter.wants_length(size))
        return {};

    const int bits = service_bits + 8 * size + tail_bits;
    decode_symbols(std::min(opening_bits, bits));
    if (!d_filter.wants_type(descramble(d_code.bits(service_bits + 8, false))[0]))
        return {};
    decode_symbols(bits - std::min(opening_bits, bits));
    bytes data = descramble(d_code.bits(bits - tail_bits, true));

    // Resting for half of each frame bounds the work, and still hears one that cuts across it.
    d_busy_until = d_training + d_symbols * 1.25 * d_size * d_input.step / 2;
    if (!strip_fcs(data) || !d_filter.wants(data))
        return {};
    return demodulated{d_training - 3 * d_size * d_input.step,
                       (d_turns + double(d_shift) / d_size) * d_input.rate, power, std::move(data)};
}

bool ofdm_demodulator::synchronise(sample_index start)
{
    const int n = d_size;
    const cf32* samples = d_input.read(start, 7 * n);
    // The short training gives the frequency to within multiples of four carriers.
    d_turns = std::arg(correlate(samples + n / 4, samples, 2 * n)) / (2 * M_PI * n / 4);

    // In the long training, the steps from carrier to carrier give that multiple by their signs,
    // and the time by their common angle.
    const int window = 3 * n + n / 8;
    transform(samples + window, window);
    volk_32fc_x2_multiply_conjugate_32fc(&d_steps[0], &d_bins[1], &d_bins[0], n - 1);
    d_steps[n - 1] = d_bins[0] * std::conj(d_bins[n - 1]);
    std::copy_n(d_steps.begin(), carriers, d_steps.begin() + n);
    cf32 best = 0;
    for (int shift = -n / 2; shift < n / 2; shift += 4) {
        const cf32 match =
            correlate(&d_steps[(shift - middle + n) % n], training_steps.data(), carriers - 1);
        if (std::norm(match) > std::norm(best))
            best = match, d_shift = shift;
    }
    const cf32* steps = &d_steps[(d_shift - middle + n) % n];
    const float energy = correlate(steps, steps, carriers - 1).real();
    if (!(std::norm(best) > least_training_match * energy))
        return false;

    // That time repeats with the symbol. Start a little early, inside the guard, for echoes' sake.
    const int guess = window - std::lround(std::arg(best) / (2 * M_PI) * n) - 5 * n / 64;
    cf32 repeat = 0;
    int training = 0;
    for (int place = guess - n; place <= 4 * n; place += n)
        if (const cf32 sum = correlate(samples + place + n, samples + place, n);
            place >= 2 * n && std::norm(sum) > std::norm(repeat))
            repeat = sum, training = place;
    if (!(std::norm(repeat) > 0))
        return false;
    d_turns += std::remainder(std::arg(repeat) / (2 * M_PI) - d_turns * n, 1.0) / n;
    d_training = start + training * d_input.step;
    estimate_channel(samples + training);
    return true;
}

void ofdm_demodulator::estimate_channel(const cf32* training)
{
    const spectrum first = read_carriers(training, 0),
                   second = read_carriers(training + d_size, d_size);
    std::array<cf32, carriers + 2> gains{};
    float noise = 1e-30f;
    for (int k = 0; k < carriers; k++) {
        gains[k + 1] = (first[k] + second[k]) * (long_training[k] / 2);
        noise += std::norm(first[k] - second[k]) / (2 * carriers);
    }
    // Neighbouring carriers fade alike, once the delay's slope is taken out.
    const cf32 slope = std::polar(1.0f, std::arg(correlate(&gains[1], &gains[0], carriers)));
    for (int k = 0; k < carriers; k++) {
        const bool inner = k > 0 && k + 1 < carriers && std::abs(k - middle) > 1;
        const cf32 beside = gains[k] * slope + gains[k + 2] * std::conj(slope);
        d_channel[k] = inner ? 0.4f * gains[k + 1] + 0.3f * beside : gains[k + 1];
    }
    d_noise.fill(noise);
    d_symbols = 0;
    d_drift = 0;
}

//! `place` is that of the samples in the frame, which sets the phase of the frequency offset.
void ofdm_demodulator::transform(const cf32* samples, int place)
{
    rotate(d_fft.input(), samples, d_size, -d_turns, -d_turns * place);
    d_fft.execute(d_bins.data());
}

ofdm_demodulator::spectrum ofdm_demodulator::read_carriers(const cf32* samples, int place)
{
    transform(samples, place);
    spectrum values;
    const int lowest = (d_shift - middle + d_size) % d_size;
    const int unwrapped = std::min(carriers, d_size - lowest);
    std::copy_n(&d_bins[lowest], unwrapped, values.begin());
    std::copy_n(&d_bins[0], carriers - unwrapped, values.begin() + unwrapped);
    return values;
}

//! The SIGNAL symbol and the data are each coded from state zero.
void ofdm_demodulator::decode_symbols(int bits)
{
    if (d_symbols <= 1)
        d_code.reset();
    for (; bits > 0; bits -= data_bits) {
        const int place = (9 + 5 * d_symbols) * d_size / 4;
        const cf32* samples = d_input.read(d_training + place * d_input.step, d_size);
        float soft[coded_bits];
        equalise(read_carriers(samples, place), soft);
        d_code.push(soft, std::min(bits, data_bits));
        d_symbols++;
    }
}

//! Each decision refines the channel, which so follows the sender's clock. A carrier that a narrow
//! signal covers shows as noisy, and counts for less.
void ofdm_demodulator::equalise(const spectrum& received, float* soft)
{
    const float pilot_sign = pilot_signs[d_symbols % pilot_signs.size()];
    const float mean_noise = std::accumulate(d_noise.begin(), d_noise.end(), 0.0f) / carriers;
    const auto decide = [&](int k, float evidence) {
        return pilots[k] != 0 ? pilots[k] * pilot_sign : std::clamp(2 * evidence, -1.0f, 1.0f);
    };
    spectrum products;
    const cf32 expected = std::polar(1.0f, d_drift);
    cf32 error = 0;
    for (int k = 0; k < carriers; k++) {
        products[k] = received[k] * std::conj(d_channel[k] * expected) *
                      (1 / (0.6f * d_noise[k] + 0.4f * mean_noise));
        error += products[k] * decide(k, products[k].real());
    }
    const float angle = std::arg(error);
    d_drift += drift_gain * angle;
    const cf32 turn = std::polar(1.0f, angle);
    std::array<float, carriers> evidence;
    for (int k = 0; k < carriers; k++) {
        evidence[k] = (products[k] * std::conj(turn)).real();
        const float sent = decide(k, evidence[k]);
        d_channel[k] *= expected * turn;
        const cf32 residue = received[k] - d_channel[k] * std::copysign(1.0f, sent);
        d_noise[k] += noise_gain * (std::norm(residue) + 1e-30f - d_noise[k]);
        d_channel[k] += channel_gain * sent * residue;
    }
    // The bound keeps a noiseless symbol from outweighing all the others.
    for (int bit = 0; bit < coded_bits; bit++)
        soft[bit] = std::clamp(evidence[carrier_of_bit[bit]], -20.0f, 20.0f);
}

} // namespace gr::drodetect
