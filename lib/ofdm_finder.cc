#include "ofdm_finder.h"
#include "vectorize.h"

#include <volk/volk.h>

#include <algorithm>
#include <numeric>

namespace gr::drodetect
{
namespace
{

constexpr int comb_symbols = 7;
constexpr int frames_per_slice = 120;
constexpr int phases = 17; // In a symbol: a frame apart at 15 kHz, and half a frame at 30.
constexpr int window_sizes[] = {4, 7};
constexpr int group_bins = spectrogram::bins_per_group;
// Of one group's coherence in noise: a Hann window leaves about five independent bins in eight.
constexpr float noise_variance = 0.2f;
constexpr float least_slice_significance = 14, silent_slice_significance = 9;
constexpr double least_significance = 32;
constexpr int max_emitters = 6;
// A fade or a carrier can spoil this many groups inside a band.
constexpr int max_hole_groups = 2;
// Skirts and images are coherent too, but far weaker.
constexpr double skirt_db = 14, ghost_db = 3;
// Gaps are measured in spans of 71 us. An idle LTE subframe sends in at least every fourth.
constexpr int span_frames = 17, least_gap_spans = 6;
constexpr double gap_drop_db = 1.3;

//! For each phase and group, the sum over seven symbols, less its mean over the phases.
DRODETECT_VECTORIZE
void sum_combs(cf32* __restrict combs, const cf32* __restrict coherence, const int* offsets,
               const cf32* __restrict corrections, int groups)
{
    for (int phase = 0; phase < phases; phase++, offsets += comb_symbols) {
        float* comb = reinterpret_cast<float*>(combs + phase * groups);
        for (int i = 0; i < 2 * groups; i++) {
            float sum = 0;
#pragma GCC unroll 7
            for (int symbol = 0; symbol < comb_symbols; symbol++)
                sum += reinterpret_cast<const float*>(coherence + offsets[symbol])[i];
            comb[i] = sum;
        }
    }
#pragma GCC ivdep
    for (int group = 0; group < groups; group++) {
        float *comb = reinterpret_cast<float*>(combs + group), x = 0, y = 0;
#pragma GCC unroll 17
        for (int phase = 0; phase < phases; phase++)
            x += comb[2 * phase * groups] / phases, y += comb[2 * phase * groups + 1] / phases;
        const float cosine = corrections[group].real(), sine = corrections[group].imag();
#pragma GCC unroll 17
        for (int phase = 0; phase < phases; phase++, comb += 2 * groups) {
            const float real = comb[0] - x, imag = comb[1] - y;
            comb[0] = real * cosine - imag * sine, comb[1] = real * sine + imag * cosine;
        }
    }
}

//! The power of the sum of `size` groups from each one on, and its peak over the phases.
template <int size>
DRODETECT_VECTORIZE void window_powers(float* __restrict powers, float* __restrict peaks,
                                       const cf32* __restrict combs, int groups)
{
    const float* parts = reinterpret_cast<const float*>(combs);
    float* squares = powers + phases * groups;
    for (int i = 0; i < 2 * phases * groups; i++) {
        float sum = 0;
#pragma GCC unroll 7
        for (int next = 0; next < size; next++)
            sum += parts[i + 2 * next];
        squares[i] = sum * sum;
    }
    for (int i = 0; i < phases * groups; i++)
        powers[i] = squares[2 * i] + squares[2 * i + 1];
    for (int group = 0; group < groups; group++) {
        float peak = 0;
#pragma GCC unroll 17
        for (int phase = 0; phase < phases; phase++)
            peak = std::max(peak, powers[phase * groups + group]);
        peaks[group] = peak;
    }
}

DRODETECT_VECTORIZE
int sum_levels(const level* row, int frames, int stride, int count)
{
    int sum = 0;
    for (int frame = 0; frame < frames; frame++, row += stride)
        for (int i = 0; i < count; i++)
            sum += row[i];
    return sum;
}

DRODETECT_VECTORIZE
void add_levels(float* __restrict sums, const level* __restrict row, int frames, int bins)
{
    for (int frame = 0; frame < frames; frame++, row += bins)
        for (int bin = 0; bin < bins; bin++)
            sums[bin] += row[bin];
}

float quantile(std::vector<float> values, double share)
{
    const auto place = values.begin() + static_cast<int>(share * (values.size() - 1));
    std::nth_element(values.begin(), place, values.end());
    return *place;
}

} // namespace

ofdm_finder::ofdm_finder(const spectrogram& view, spacing carriers)
    : d_view(view), d_spacing(carriers), d_step_frames(frames_per_slice / carriers),
      d_powers(3 * phases * view.groups), d_peaks(view.groups)
{
    for (int size : window_sizes)
        for (int low = 0; low + size <= view.groups; low++)
            d_windows.push_back({low, low + size});
    for (int phase = 0; phase < phases; phase++)
        for (int symbol = 0; symbol < comb_symbols; symbol++)
            d_comb_offsets.push_back(frame_of(0, phase, symbol) * view.groups);
    // The lag is a whole number of samples. What it lacks turns the phase across the band.
    const double lag_error_s =
        view.lag / carriers / view.sample_rate - 1 / (carriers * carrier_spacing_hz);
    for (int group = 0; group < view.groups; group++)
        d_lag_corrections.push_back(std::polar<float>(
            1, -2 * M_PI * lag_error_s * view.offset_hz((group + 0.5) * group_bins)));
}

//! The frame nearest to a symbol's prefix.
int ofdm_finder::frame_of(int slice, int phase, int symbol) const
{
    const int divisor = comb_symbols * d_spacing;
    return slice * d_step_frames +
           (phase * comb_symbols + symbol * frames_per_slice + divisor / 2) / divisor;
}

cf32* ofdm_finder::combs(int slice, int phase)
{
    return &d_combs[(slice * phases + phase) * d_view.groups];
}

void ofdm_finder::fold(int slice)
{
    sum_combs(combs(slice, 0), d_view.coherence(d_spacing, slice * d_step_frames),
              d_comb_offsets.data(), d_lag_corrections.data(), d_view.groups);
    if (d_spacing == khz30 && slice > 0)
        volk_32fc_x2_add_32fc(combs(slice - 1, 0), combs(slice - 1, 0), combs(slice, 0),
                              phases * d_view.groups);
}

void ofdm_finder::test_slice(int slice)
{
    const int groups = d_view.groups;
    for (std::size_t window = 0; window < d_windows.size(); window++) {
        const auto [low, high] = d_windows[window];
        if (low == 0)
            (high == window_sizes[0] ? window_powers<window_sizes[0]>
                                     : window_powers<window_sizes[1]>)(d_powers.data(),
                                                                       d_peaks.data(),
                                                                       combs(slice, 0), groups);
        const float noise = noise_variance * comb_symbols * d_spacing * (high - low);
        prefix& best = d_prefixes[slice * d_windows.size() + window] = {};
        if (d_peaks[low] < silent_slice_significance * noise)
            continue;
        while (d_powers[best.phase * groups + low] < d_peaks[low])
            best.phase++;
        const auto sum_at = [&](int step) {
            const cf32* row = combs(slice, (best.phase + step) % phases);
            return std::accumulate(row + d_windows[window].low, row + d_windows[window].high,
                                   cf32{});
        };
        best.sum = sum_at(0);
        // Narrow signals scatter the sums more than noise does, and the other phases show how much.
        const int others = phases - 1 - 2 * d_spacing;
        cf32 mean = 0;
        float scatter = 0;
        for (int step = d_spacing + 1; step < phases - d_spacing; step++) {
            const cf32 sum = sum_at(step);
            mean += sum / float(others);
            scatter += std::norm(sum) / others;
        }
        best.significance = d_peaks[low] / std::max(scatter - std::norm(mean), noise);
    }
}

void ofdm_finder::find(survey& result)
{
    d_signals.clear();
    const int steps = d_view.coherent_frames() / d_step_frames;
    d_slices = steps + 1 - d_spacing;
    if (d_slices <= 0 || d_windows.empty())
        return;
    // A window that starts in the last groups reads on, and is not used.
    d_combs.resize(steps * phases * d_view.groups + window_sizes[1]);
    d_prefixes.resize(d_slices * d_windows.size());
    for (int step = 0; step < steps; step++)
        fold(step);
    std::vector<double> evidence(d_windows.size());
    for (int slice = 0; slice < d_slices; slice++) {
        test_slice(slice);
        for (std::size_t window = 0; window < d_windows.size(); window++)
            if (const float value = prefix_at(slice, window).significance;
                value >= least_slice_significance)
                evidence[window] += value;
    }

    std::vector<emitter> emitters;
    while (emitters.size() < max_emitters) {
        const int window = std::max_element(evidence.begin(), evidence.end()) - evidence.begin();
        if (evidence[window] < least_significance)
            break;
        emitter source{{}, {}, window};
        for (int slice = 0; slice < d_slices; slice++)
            if (prefix_at(slice, window).significance >= least_slice_significance)
                source.slices.push_back(slice);
        const band groups = coherent_groups(source);
        const std::vector<float> levels = mean_levels(source, groups);
        const band bins = sharpen(groups, levels);
        double power = 0;
        for (int bin = bins.low; bin < bins.high; bin++)
            power += std::pow(10, (level_to_db(levels[bin]) + level_bias_db) / 10);
        const float on_air_level =
            std::accumulate(levels.data() + bins.low, levels.data() + bins.high, 0.0f) /
            (bins.high - bins.low);
        source.seen = {d_spacing == khz15 ? waveform::ofdm : waveform::ofdm_30khz,
                       d_view.time_of_frame(source.slices.front() * d_step_frames),
                       source.slices.size() * d_step_frames * d_view.frame_s,
                       d_view.offset_hz((bins.low + bins.high - 1) / 2.0),
                       (bins.high - bins.low) * d_view.bin_hz,
                       power_to_db(power),
                       evidence[window] / d_spacing, // Overlapping slices count a symbol twice.
                       static_cast<double>(count_gaps(source, bins, on_air_level))};
        emitters.push_back(source);
        for (std::size_t other = 0; other < d_windows.size(); other++)
            if (d_windows[other].low < groups.high && groups.low < d_windows[other].high)
                evidence[other] = 0;
    }
    for (const emitter& source : emitters)
        if (std::none_of(emitters.begin(), emitters.end(),
                         [&](const emitter& other) { return is_ghost_of(source, other); })) {
            result.observations.push_back(source.seen);
            d_signals.push_back(timed(source));
        }
}

ofdm_signal ofdm_finder::timed(const emitter& source) const
{
    const int slice =
        *std::max_element(source.slices.begin(), source.slices.end(), [&](int one, int other) {
            return prefix_at(one, source.window).significance <
                   prefix_at(other, source.window).significance;
        });
    const prefix& clearest = prefix_at(slice, source.window);
    return {source.seen, d_spacing,
            d_view.middle_sample(slice * d_step_frames + double(clearest.phase) / d_spacing),
            std::arg(clearest.sum) / (2 * M_PI)};
}

ofdm_finder::band ofdm_finder::coherent_groups(const emitter& source)
{
    std::vector<float> coherence(d_view.groups);
    for (int slice : source.slices) {
        const prefix& timing = prefix_at(slice, source.window);
        const cf32 undo = std::conj(timing.sum) / std::abs(timing.sum);
        for (int group = 0; group < d_view.groups; group++)
            coherence[group] += (combs(slice, timing.phase)[group] * undo).real();
    }
    const band seed = d_windows[source.window];
    const auto peak = std::max_element(coherence.begin() + seed.low, coherence.begin() + seed.high);
    const float deviation =
        std::sqrt(noise_variance / 2 * comb_symbols * d_spacing * d_spacing * source.slices.size());
    const float least = std::max(0.3f * *peak, 2.5f * deviation);
    const auto extend = [&](int direction) {
        int edge = peak - coherence.begin();
        for (int group = edge; group >= 0 && group < d_view.groups; group += direction) {
            const int hole = std::abs(group - edge) - 1;
            if (hole > max_hole_groups)
                break;
            if (coherence[group] >= (hole > 0 ? std::max(least, 4 * deviation) : least))
                edge = group;
        }
        return edge;
    };
    return {extend(-1), extend(1) + 1};
}

std::vector<float> ofdm_finder::mean_levels(const emitter& source, band groups)
{
    // Symbol by symbol, so that neither a gap nor a Wi-Fi packet inside a slice shapes the
    // spectrum.
    std::vector<std::pair<float, int>> symbols;
    for (int slice : source.slices) {
        const prefix& timing = prefix_at(slice, source.window);
        for (int symbol = 0; symbol < comb_symbols * d_spacing; symbol++) {
            const int frame = frame_of(slice, timing.phase, symbol);
            cf32 sum = 0;
            for (int group = groups.low; group < groups.high; group++)
                sum += d_view.coherence(d_spacing, frame)[group] * d_lag_corrections[group];
            symbols.emplace_back(-(sum * std::conj(timing.sum)).real() / std::abs(timing.sum),
                                 frame);
        }
    }
    std::sort(symbols.begin(), symbols.end());
    symbols.resize(symbols.size() * 3 / 5);
    const int frames = spectrogram::frames_per_lag / d_spacing;
    std::vector<float> levels(d_view.bins);
    for (const auto& symbol : symbols)
        add_levels(levels.data(), d_view.levels(symbol.second), frames, d_view.bins);
    for (float& value : levels)
        value /= symbols.size() * frames;
    // Bridge the DC spike, whose sides would pass for a band's edges.
    float* dc = &levels[d_view.bins / 2];
    dc[-1] = dc[-2], dc[1] = dc[2], dc[0] = (dc[-2] + dc[2]) / 2;
    return levels;
}

ofdm_finder::band ofdm_finder::sharpen(band groups, const std::vector<float>& levels) const
{
    const int bins = d_view.bins;
    const band coherent{groups.low * group_bins, groups.high * group_bins};
    const float plateau =
        quantile({levels.data() + coherent.low, levels.data() + coherent.high}, 0.85);
    const auto within = [&](double depth_db) {
        // Five bins together, or a carrier would pass for the band.
        const auto is_low = [&](int first) {
            return *std::min_element(&levels[first], &levels[first] + 5) <
                   plateau - depth_db * levels_per_db;
        };
        band edges = coherent;
        while (edges.high - edges.low > group_bins && is_low(edges.low))
            edges.low++;
        while (edges.high - edges.low > group_bins && is_low(edges.high - 5))
            edges.high--;
        return edges;
    };
    // An edge is the steepest step in the skirt. Where there is none, the view ends the band.
    const auto steepest = [&](int outer, int inner, int direction) {
        int best = outer;
        float greatest = 0.7 * levels_per_db;
        const int end = std::min(bins, std::max(outer, inner) + group_bins);
        for (int place = std::max(1, std::min(outer, inner) - group_bins + 1); place < end;
             place++) {
            const int reach = std::min({4, place, bins - place});
            const float* middle = &levels[place];
            const float step = direction *
                               (std::accumulate(middle, middle + reach, 0.0f) -
                                std::accumulate(middle - reach, middle, 0.0f)) /
                               reach;
            if (step > greatest) {
                greatest = step;
                best = place;
            }
        }
        return best;
    };
    const band outer = within(skirt_db), inner = within(skirt_db / 2);
    const band sharp{steepest(outer.low, inner.low, 1), steepest(outer.high, inner.high, -1)};
    return sharp.high > sharp.low ? sharp : outer;
}

//! A gap is a run of quiet spans that reaches well into a slice without any prefix.
int ofdm_finder::count_gaps(const emitter& source, band bins, float on_air_level) const
{
    const int width = bins.high - bins.low;
    const double quiet_sum = (on_air_level - gap_drop_db * levels_per_db) * span_frames * width;
    const int spans = d_slices * d_step_frames / span_frames;
    int gaps = 0, run = 0, silent = 0;
    for (int span = 0; span <= spans; span++) {
        const int frame = span * span_frames;
        if (span < spans && sum_levels(d_view.levels(frame) + bins.low, span_frames, d_view.bins,
                                       width) < quiet_sum) {
            run++;
            const int slice = (frame + span_frames / 2) / d_step_frames;
            silent += prefix_at(slice, source.window).significance < silent_slice_significance;
            continue;
        }
        gaps += run >= least_gap_spans && silent >= least_gap_spans / 2;
        run = silent = 0;
    }
    return gaps;
}

//! An IQ image, an alias or a product of clipping keeps the symbol timing of its source.
bool ofdm_finder::is_ghost_of(const emitter& weak, const emitter& strong) const
{
    const auto density_db = [](const observation& seen) {
        return seen.strength_dbfs - power_to_db(seen.width_hz);
    };
    if (density_db(weak.seen) > density_db(strong.seen) - ghost_db)
        return false;
    std::size_t shared = 0;
    for (int slice : weak.slices) {
        const prefix &own = prefix_at(slice, weak.window), &other = prefix_at(slice, strong.window);
        shared += other.significance >= silent_slice_significance &&
                  (own.phase - other.phase + phases + 1) % phases <= 2;
    }
    return 3 * shared >= 2 * weak.slices.size();
}

} // namespace gr::drodetect
