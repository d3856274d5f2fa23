#include "ofdm_finder.h"
#include "vectorize.h"

#include <algorithm>
#include <numeric>

namespace gr::drodetect
{
namespace
{

constexpr int symbols_per_slice = 7;
constexpr int frames_per_slice = 120;
constexpr int phases = 17;
constexpr int symbol_starts[symbols_per_slice] = {0, 17, 34, 51, 69, 86, 103};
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
// In an idle LTE subframe, reference symbols come at least every fourth.
constexpr int least_gap_symbols = 6;
constexpr double gap_drop_db = 1.3;

DRODETECT_VECTORIZE
void sum_combs(float* __restrict combs, const float* __restrict coherence, int row)
{
    for (int i = 0; i < phases * row; i++) {
        float sum = 0;
#pragma GCC unroll 7
        for (int start : symbol_starts)
            sum += coherence[start * row + i];
        combs[i] = sum;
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

ofdm_finder::ofdm_finder(const spectrogram& view) : d_view(view)
{
    for (int size : {std::min(4, view.groups), 7})
        for (int low = 0; low + size <= view.groups; low++)
            d_windows.push_back({low, low + size});
    // The lag is a whole number of samples. What it lacks turns the phase across the band.
    const double lag_error_s = view.lag / view.sample_rate - 1 / carrier_spacing_hz;
    for (int group = 0; group < view.groups; group++)
        d_lag_corrections.push_back(
            std::polar<float>(1, -2 * M_PI * lag_error_s * view.offset_hz(group * group_bins)));
}

cf32* ofdm_finder::combs(int slice, int phase)
{
    return &d_combs[(slice * phases + phase) * d_view.groups];
}

void ofdm_finder::test_slice(int slice)
{
    const int groups = d_view.groups;
    cf32* comb = combs(slice, 0);
    sum_combs(reinterpret_cast<float*>(comb),
              reinterpret_cast<const float*>(d_view.coherence(slice * frames_per_slice)),
              2 * groups);
    for (int group = 0; group < groups; group++) {
        cf32 mean = 0;
        for (int phase = 0; phase < phases; phase++)
            mean += comb[phase * groups + group];
        mean /= phases;
        for (int phase = 0; phase < phases; phase++)
            comb[phase * groups + group] =
                (comb[phase * groups + group] - mean) * d_lag_corrections[group];
    }
    for (std::size_t window = 0; window < d_windows.size(); window++) {
        const auto [low, high] = d_windows[window];
        prefix best;
        float powers[phases], total = 0;
        for (int phase = 0; phase < phases; phase++) {
            const cf32* row = comb + phase * groups;
            const cf32 sum = std::accumulate(row + low, row + high, cf32{});
            total += powers[phase] = std::norm(sum);
            if (powers[phase] > best.significance)
                best = {powers[phase], phase, sum};
        }
        // Narrow signals scatter the sums more than noise does, and the other phases show how much.
        const float others = total - powers[best.phase] - powers[(best.phase + 1) % phases] -
                             powers[(best.phase + phases - 1) % phases];
        best.significance /=
            std::max(others / (phases - 3), noise_variance * symbols_per_slice * (high - low));
        d_prefixes[slice * d_windows.size() + window] = best;
    }
}

void ofdm_finder::find(survey& result)
{
    d_slices = d_view.coherent_frames() / frames_per_slice;
    d_combs.resize(d_slices * phases * d_view.groups);
    d_prefixes.resize(d_slices * d_windows.size());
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
        source.seen = {waveform::ofdm,
                       d_view.time_of_frame(source.slices.front() * frames_per_slice),
                       source.slices.size() * frames_per_slice * d_view.frame_s,
                       d_view.offset_hz((bins.low + bins.high - 1) / 2.0),
                       (bins.high - bins.low) * d_view.bin_hz,
                       power_to_db(power),
                       evidence[window],
                       static_cast<double>(count_gaps(source, bins))};
        emitters.push_back(source);
        for (std::size_t other = 0; other < d_windows.size(); other++)
            if (d_windows[other].low < groups.high && groups.low < d_windows[other].high)
                evidence[other] = 0;
    }
    for (const emitter& source : emitters)
        if (std::none_of(emitters.begin(), emitters.end(),
                         [&](const emitter& other) { return is_ghost_of(source, other); }))
            result.observations.push_back(source.seen);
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
        std::sqrt(noise_variance / 2 * symbols_per_slice * source.slices.size());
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
        for (int start : symbol_starts) {
            const int frame = slice * frames_per_slice + timing.phase + start;
            cf32 sum = 0;
            for (int group = groups.low; group < groups.high; group++)
                sum += d_view.coherence(frame)[group] * d_lag_corrections[group];
            symbols.emplace_back(-(sum * std::conj(timing.sum)).real() / std::abs(timing.sum),
                                 frame);
        }
    }
    std::sort(symbols.begin(), symbols.end());
    symbols.resize(symbols.size() * 3 / 5);
    constexpr int frames = spectrogram::frames_per_lag;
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

int ofdm_finder::count_gaps(const emitter& source, band bins) const
{
    const int width = bins.high - bins.low;
    std::vector<float> symbols, on_air;
    for (int slice = 0; slice < d_slices; slice++)
        for (int start : symbol_starts) {
            const level* first = d_view.levels(slice * frames_per_slice + start) + bins.low;
            symbols.push_back(sum_levels(first, phases, d_view.bins, width) /
                              (levels_per_db * phases * width));
        }
    for (int slice : source.slices)
        on_air.insert(on_air.end(), symbols.begin() + slice * symbols_per_slice,
                      symbols.begin() + (slice + 1) * symbols_per_slice);
    const float quiet_db = quantile(on_air, 0.5) - gap_drop_db;

    // A gap is a run of quiet symbols that reaches well into a slice without any prefix.
    int gaps = 0, run = 0, silent = 0;
    for (std::size_t symbol = 0; symbol <= symbols.size(); symbol++) {
        if (symbol < symbols.size() && symbols[symbol] < quiet_db) {
            run++;
            silent += prefix_at(symbol / symbols_per_slice, source.window).significance <
                      silent_slice_significance;
            continue;
        }
        gaps += run >= least_gap_symbols && silent >= least_gap_symbols / 2;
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
