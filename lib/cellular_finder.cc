#include "cellular_finder.h"
#include "vectorize.h"

#include <volk/volk.h>

#include <algorithm>
#include <numeric>

namespace gr::drodetect
{
namespace
{

// 3GPP TS 36.211, 6.11.1. Root 38 is 25 with I and Q swapped, as 34 is 29.
constexpr int lte_sync_carriers = 63, lte_roots[] = {25, 29, 34, 38};
// TS 38.211, 7.4.2.2.
constexpr int nr_sync_carriers = 127, nr_shifts[] = {0, 43, 86};
// One period of each, and a little more.
constexpr double lte_span_s = 5.3e-3, nr_span_s = 20.3e-3;
constexpr int lte_slot_symbols = 7, lte_frame_symbols = 140;
// Two crystals can differ by this much in a frame.
constexpr double frame_error_s = 0.6e-6;
constexpr double half_cell_hz = 10e6;
constexpr double timing_error_s = 6e-6; // At 15 kHz, and half of it at 30.
// Significances, set so that noise passes in less than one examination in 10^5.
constexpr float least_lte_steps = 7, least_nr_steps = 10, least_lte_sync = 25, least_nr_sync = 30;
constexpr float least_zadoff_chu = 13, least_cell_comb = 8, least_lone_comb = 25, least_repeat = 24;
// O4 begins a burst with up to three symbols of unknown content.
constexpr int preamble_symbols = 3;
// Three examinations at once, then five a second. A cell that is found is left alone for a while.
constexpr double rest_s = 0.2, allowance_s = 2.5 * rest_s, recent_s = 0.5;

std::vector<cf32> nr_sequence(int shift)
{
    std::vector<int> bits{0, 1, 1, 0, 1, 1, 1};
    for (int i = 0; i < 2 * nr_sync_carriers; i++)
        bits.push_back(bits[i + 4] ^ bits[i]);
    std::vector<cf32> values;
    for (int i = shift; i < shift + nr_sync_carriers; i++)
        values.push_back(1 - 2 * bits[i]);
    return values;
}

DRODETECT_VECTORIZE
void split_polar(float* __restrict phases, float* __restrict powers, int count)
{
    for (int i = 0; i < count; i++) {
        powers[i] = phases[2 * i] * phases[2 * i] + phases[2 * i + 1] * phases[2 * i + 1] + 1e-30f;
        const float scale = 1 / std::sqrt(powers[i]);
        phases[2 * i] *= scale, phases[2 * i + 1] *= scale;
    }
}

//! Where the greatest magnitude is.
int peak_of(const volk::vector<cf32>& values, int count)
{
    std::uint32_t index;
    volk_32fc_index_max_32u(&index, const_cast<cf32*>(values.data()), count);
    return index;
}

//! How significantly the powers rise and fall with a period of a few carriers.
float comb_significance(const float* powers, int count, int period)
{
    float sums[3]{}, squares = 1e-9;
    for (int i = 0, place = 0; i + 1 < count; i++, place = place + 1 == period ? 0 : place + 1) {
        const float rise = (powers[i + 1] - powers[i]) / (powers[i + 1] + powers[i]);
        sums[place] += rise;
        squares += rise * rise;
    }
    // Neighbouring rises share a carrier, which is what the divisors allow for.
    if (period == 2)
        return std::pow(sums[0] - sums[1], 2) / (4 * squares);
    const cf32 third = std::polar<float>(1, 2 * M_PI / 3);
    return std::norm(sums[0] + sums[1] * third + sums[2] * std::conj(third)) / (1.5f * squares);
}

} // namespace

cellular_finder::cellular_finder(const spectrogram& view, spacing carriers)
    : d_view(view), d_spacing(carriers), d_spacing_hz(carriers * carrier_spacing_hz),
      d_symbol_fft(view, carriers), d_length(d_symbol_fft.length),
      d_size(power_of_two_from(std::max(d_length, nr_sync_carriers))), d_fft(d_size),
      d_spectrum(d_size), d_transformed(d_size), d_powers(d_length), d_phases(d_length),
      d_steps(d_length)
{
    if (carriers == khz15) {
        // A Zadoff-Chu sequence's steps are a tone, which these undo.
        for (int root : lte_roots) {
            auto& tone = d_references.emplace_back(d_size);
            for (int i = 0; i < d_size; i++)
                tone[i] = std::polar<float>(1, 2 * M_PI * (root * i % lte_sync_carriers) /
                                                   lte_sync_carriers);
            auto& sequence = d_sequences.emplace_back();
            for (int i = 0; i < lte_sync_carriers; i++)
                sequence.push_back(tone[i * (i + 1) / 2 % lte_sync_carriers]);
        }
        return;
    }
    for (int shift : nr_shifts) {
        const auto& sequence = d_sequences.emplace_back(nr_sequence(shift));
        std::transform(sequence.begin() + 1, sequence.end(), sequence.begin(), d_fft.input(),
                       std::multiplies());
        d_fft.execute(d_references.emplace_back(d_size).data());
    }
}

void cellular_finder::reset()
{
    d_recent.clear();
    d_rested_s = 0;
}

void cellular_finder::find(const std::vector<ofdm_signal>& signals, survey& result)
{
    const double now_s = d_view.time_of_sample(d_view.sample_count());
    const auto is_old = [&](const observation& sign) { return sign.start_s < now_s - recent_s; };
    d_recent.erase(std::remove_if(d_recent.begin(), d_recent.end(), is_old), d_recent.end());
    d_rested_s = std::max(d_rested_s, now_s);
    for (const ofdm_signal& signal : signals) {
        const auto explains = [&](const observation& sign) {
            return std::abs(sign.offset_hz - signal.seen.offset_hz) < 0.9 * half_cell_hz;
        };
        if (d_rested_s > now_s + allowance_s ||
            std::any_of(d_recent.begin(), d_recent.end(), explains))
            continue;
        observation sign = signal.seen;
        sign.kind = waveform::cellular;
        sign.detail = d_spacing_hz;
        if (examine(signal, sign))
            result.observations.push_back(d_recent.emplace_back(sign));
        d_rested_s += rest_s;
    }
}

bool cellular_finder::examine(const ofdm_signal& signal, observation& sign)
{
    // The band, and on either side as far as the middle of its cell can be.
    const auto carrier_at = [&](double beyond_hz, int side) {
        const double hz = signal.seen.offset_hz + side * (signal.seen.width_hz / 2 + beyond_hz);
        return std::clamp<int>(hz / d_spacing_hz, 1 - d_length / 2, d_length / 2 - 1);
    };
    const int lowest = carrier_at(half_cell_hz, -1), count = carrier_at(half_cell_hz, 1) - lowest;
    const int low = carrier_at(0, -1) - lowest, high = carrier_at(0, 1) - lowest;
    const double period = symbol_s / d_spacing * d_view.sample_rate;
    const int first = std::ceil(-signal.prefix_sample / period),
              end = (d_view.sample_count() - d_length - 1 - signal.prefix_sample) / period + 1;
    const int span = std::min<int>(end - first, (d_spacing == khz15 ? lte_span_s : nr_span_s) *
                                                    d_spacing / symbol_s);
    const int start = std::clamp(-span / 2, first, end - span);

    const auto passes = [&](float significance, float least) {
        sign.significance = significance;
        return significance >= least;
    };
    std::vector<symbol> symbols;
    for (int n = 0; n < span; n++) {
        demodulate(signal.prefix_sample + (start + n) * period, lowest + signal.carrier_shift,
                   count);
        const symbol now = symbols.emplace_back(measure(low, high));
        const auto ago = [&](int back) { return back <= n ? symbols[n - back] : symbol{}; };
        if (d_spacing == khz15) {
            // The edge of a Wi-Fi packet looks like a reference, but not like its three fellows.
            float least = now.zadoff_chu, between = 0;
            const auto alike = [](float a, float b) { return a < 2.5f * b && b < 2.5f * a; };
            for (int back = 1; back <= 9; back++) {
                const symbol other = ago(back);
                if (back % 3)
                    between += other.zadoff_chu / 6;
                else if (alike(other.power, now.power) && alike(other.zadoff_chu, now.zadoff_chu))
                    least = std::min(least, other.zadoff_chu);
                else
                    least = 0;
            }
            // Cell references are in symbols 0 and 4 of each seven, and never in 2 or 6.
            if (passes(least, std::max(least_zadoff_chu, 2 * between)) ||
                passes(std::min({now.comb, ago(3).comb, ago(7).comb}),
                       std::max(least_cell_comb, 2 * (ago(1).comb + ago(5).comb))))
                return true;
        } else {
            bool follows_data = true;
            for (int back = 1; back <= preamble_symbols + 1; back++)
                follows_data &= ago(back).power > now.power / 2 && ago(back).comb < now.comb / 3;
            if (follows_data && passes(now.comb, least_lone_comb))
                return true;
        }
        const match sync = d_spacing == khz15 ? lte_sync(count) : nr_sync(count);
        if (passes(sync.significance, d_spacing == khz15 ? least_lte_sync : least_nr_sync)) {
            sign.width_hz =
                d_spacing_hz * (d_spacing == khz15 ? lte_sync_carriers : nr_sync_carriers);
            sign.offset_hz = (lowest + sync.carrier) * d_spacing_hz + sign.width_hz / 2;
            return true;
        }
    }
    return d_spacing == khz15 && high - low >= 2 * lte_sync_carriers &&
           passes(repeating_references(signal, first, end, lowest + low, high - low), least_repeat);
}

//! How significantly every third carrier, in two symbols of each slot, is as it was a frame ago.
//! `first` and `end` bound the symbols in the view.
float cellular_finder::repeating_references(const ofdm_signal& signal, int first, int end,
                                            int lowest, int count)
{
    const double period = symbol_s * d_view.sample_rate;
    const int lag = lte_frame_symbols * period, last = end - lte_frame_symbols;
    const int span = std::min<int>(last - first, lte_span_s / symbol_s);
    if (span < lte_slot_symbols)
        return 0;
    std::vector<cf32> earlier(count), repeats(lte_slot_symbols * count);
    for (int n = 0, start = std::clamp(-span / 2, first, last - span); n < span; n++) {
        const int sample = signal.prefix_sample + (start + n) * period;
        demodulate(sample, lowest + signal.carrier_shift, count);
        std::copy_n(d_phases.begin(), count, earlier.begin());
        demodulate(sample + lag, lowest + signal.carrier_shift, count);
        for (int i = 0; i < count; i++)
            repeats[n % lte_slot_symbols * count + i] += d_phases[i] * std::conj(earlier[i]);
    }

    float best = 0;
    const int delays = std::ceil(2 * frame_error_s * carrier_spacing_hz * count);
    for (int symbol = 0; symbol < lte_slot_symbols; symbol++) {
        const cf32 *one = &repeats[symbol * count],
                   *other = &repeats[(symbol + 4) % lte_slot_symbols * count];
        for (int delay = -delays; delay <= delays; delay++) {
            const cf32 step = std::polar<float>(1, M_PI * delay / count);
            cf32 sums[3]{}, differences[3]{}, turn = 1;
            float squares = 1e-9;
            for (int i = 0; i < count; i++, turn *= step) {
                sums[i % 3] += (one[i] + other[i]) * turn;
                differences[i % 3] += (one[i] - other[i]) * turn;
                squares += std::norm(one[i] + other[i]) / 3;
            }
            // OcuSync's references may repeat too, but they fill their symbol, and have no twin.
            for (int place = 0; place < 3; place++) {
                const float rest =
                    std::max({std::norm(sums[(place + 1) % 3]), std::norm(sums[(place + 2) % 3]),
                              std::norm(differences[place])});
                if (std::norm(sums[place]) > 5 * rest)
                    best = std::max(best, std::norm(sums[place]) / squares);
            }
        }
    }
    return best;
}

void cellular_finder::demodulate(int first_sample, double lowest_carrier, int count)
{
    d_symbol_fft.execute(first_sample, lowest_carrier, count, d_phases.data());
    split_polar(reinterpret_cast<float*>(d_phases.data()), d_powers.data(), count);
    volk_32fc_x2_multiply_conjugate_32fc(d_steps.data(), &d_phases[1], d_phases.data(),
                                         std::max(0, count - 1));
}

cellular_finder::symbol cellular_finder::measure(int low, int high)
{
    const int count = high - low;
    if (count < lte_sync_carriers)
        return {};
    symbol seen{std::reduce(d_powers.data() + low, d_powers.data() + high),
                comb_significance(&d_powers[low], count, d_spacing == khz15 ? 3 : 2), 0};
    if (d_spacing == khz15) {
        std::fill(std::copy_n(&d_steps[low], count - 1, d_fft.input()), d_fft.input() + d_size,
                  cf32{});
        d_fft.execute(d_spectrum.data());
        seen.zadoff_chu = std::norm(d_spectrum[peak_of(d_spectrum, d_size)]) / count;
    }
    return seen;
}

cellular_finder::match cellular_finder::lte_sync(int count) const
{
    constexpr int size = lte_sync_carriers;
    match best;
    std::vector<cf32> sums(std::max(count, 1));
    std::vector<float> scores(count + 2 * size);
    for (std::size_t root = 0; root < d_references.size() && count > size; root++) {
        cf32 running = 0;
        for (int i = 0; i + 1 < count; i++)
            sums[i + 1] = running += d_steps[i] * d_references[root][i];
        float* score = &scores[size];
        for (int i = 0; i + size <= count; i++)
            score[i] = std::norm(sums[i + size - 1] - sums[i]) / size;
        // OcuSync's own Zadoff-Chu symbols go on across their band.
        int place = 0;
        float greatest = 0;
        for (int i = 0; i + size <= count; i++)
            if (const float value = score[i] - std::max(score[i - size], score[i + size]);
                value > greatest)
                greatest = value, place = i;
        if (greatest < least_lte_steps || greatest < 0.65f * score[place])
            continue;
        for (int first = std::max(0, place - 4); first <= std::min(count - size, place + 4);
             first++)
            confirm(root, first, best);
    }
    return best;
}

cellular_finder::match cellular_finder::nr_sync(int count)
{
    match best;
    if (count <= nr_sync_carriers)
        return best;
    std::fill(std::copy_n(d_steps.data(), count - 1, d_fft.input()), d_fft.input() + d_size,
              cf32{});
    d_fft.execute(d_spectrum.data());
    for (std::size_t shift = 0; shift < d_references.size(); shift++) {
        // The forward transform of the conjugate serves as the inverse.
        volk_32fc_x2_multiply_conjugate_32fc(d_fft.input(), d_references[shift].data(),
                                             d_spectrum.data(), d_size);
        d_fft.execute(d_transformed.data());
        const int place = peak_of(d_transformed, count - nr_sync_carriers + 1);
        if (std::norm(d_transformed[place] / float(d_size)) >= least_nr_steps * nr_sync_carriers)
            confirm(shift, place, best);
    }
    return best;
}

//! Steps need no timing, but only suggest a sequence. Match it whole, at each delay that could be.
void cellular_finder::confirm(int sequence, int first_carrier, match& best) const
{
    const int size = d_sequences[sequence].size();
    const int delays = 2 * timing_error_s * carrier_spacing_hz * size;
    cf32 products[nr_sync_carriers];
    for (int i = 0; i < size; i++)
        products[i] = d_phases[first_carrier + i] * d_sequences[sequence][i];
    for (int delay = -delays; delay <= delays; delay++) {
        const cf32 turn = std::polar<float>(1, M_PI * delay / size);
        const cf32 sum = std::accumulate(products, products + size, cf32{},
                                         [&](cf32 a, cf32 b) { return a * turn + b; });
        if (std::norm(sum) / size > best.significance)
            best = {std::norm(sum) / size, first_carrier};
    }
}

} // namespace gr::drodetect
