#include "burst_finder.h"
#include "prefix_test.h"
#include "vectorize.h"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace gr::drodetect
{
namespace
{

// Noise passes in one smoothed cell in 10^4, and a burst needs several in a row.
constexpr float least_ratio = 2.5f, greatest_ratio = 1e10f;
// Erasing narrow signals from a noisy spectrum leaves its troughs.
constexpr float erasure_gain = 1.7f;
// A slow LoRa chirp jumps by its whole width.
constexpr int gate_bins = 6;
constexpr float same_burst_ratio = 6, covering_share = 0.4f;
constexpr int max_silent_tiles = 3;
constexpr double max_covered_s = 4e-3, shortest_s = 0.25e-3, longest_s = 22e-3;
constexpr double image_ratio = 20;
// For each survey and each 128 bins of the view. A crowded band has a third as many.
constexpr int max_reports = 192, max_prefix_tests = 64, max_tracks = 32;

//! Powers are positive, so they order as their bits do, and that comparison vectorises.
DRODETECT_VECTORIZE
float greatest(const float* powers, int count)
{
    std::int32_t most = 0, bits;
    for (int i = 0; i < count; i++) {
        std::memcpy(&bits, powers + i, sizeof bits);
        most = bits > most ? bits : most;
    }
    float power;
    std::memcpy(&power, &most, sizeof power);
    return power;
}

//! Returns whether any bin stands out.
DRODETECT_VECTORIZE
bool set_background(float* __restrict background, const float* __restrict wide,
                    const float* __restrict smoothed, int bins)
{
    int found = 0;
    for (int bin = 0; bin < bins; bin++) {
        background[bin] = std::max(1.0f, erasure_gain * wide[bin]);
        found |= smoothed[bin] > least_ratio * background[bin];
    }
    return found;
}

//! Returns whether any bin stands above the floor.
DRODETECT_VECTORIZE
bool whiten(float* __restrict smoothed, float* __restrict ratios, const float* __restrict power,
            const float* __restrict inverse_floor, int bins)
{
    for (int bin = 0; bin < bins; bin++)
        ratios[bin] = power[bin] * inverse_floor[bin];
    ratios[-1] = ratios[0], ratios[bins] = ratios[bins - 1];
    int found = 0;
    for (int bin = 0; bin < bins; bin++) {
        smoothed[bin] = 0.25f * (ratios[bin - 1] + ratios[bin + 1]) + 0.5f * ratios[bin];
        found |= smoothed[bin] > least_ratio;
    }
    return found;
}

//! Where a spectrum falls to a quarter of its peak, on one side. FSK may dip between its tones.
template <std::size_t size>
double quarter_power_edge(const std::array<float, size>& spectrum, int top, int direction)
{
    const float quarter = spectrum[top] / 4;
    int edge = top;
    for (int i = top; i > 0 && i + 1 < int(size) && std::abs(i - edge) <= 2; i += direction)
        if (spectrum[i] >= quarter)
            edge = i;
    const int next = std::clamp<int>(edge + direction, 0, size - 1);
    if (spectrum[next] >= quarter)
        return next;
    return edge + direction * (spectrum[edge] - quarter) / (spectrum[edge] - spectrum[next]);
}

} // namespace

burst_finder::burst_finder(const spectrogram& view)
    : d_view(view), d_tile_s(spectrogram::frames_per_tile * view.frame_s), d_floor(view),
      d_erase_narrow(view), d_inverse_floor(view.bins), d_ratios(view.bins + 2),
      d_smoothed(view.bins), d_background(view.bins)
{
}

void burst_finder::reset()
{
    d_floor.reset();
    d_tracks.clear();
}

double burst_finder::start_of_tile(int tile) const
{
    return d_view.time_of_frame(tile * spectrogram::frames_per_tile - 0.5);
}

void burst_finder::find(bool last, survey& result)
{
    const int scale = (d_view.bins + 127) / 128;
    d_reports_left = max_reports * scale;
    d_prefix_tests_left = max_prefix_tests;
    d_signals.clear();
    d_floor.update();
    // Against digital silence, a signal's ratio to the floor would overflow.
    const float least_floor =
        greatest(d_view.tile(0), d_view.tiles() * d_view.bins) / greatest_ratio;
    for (int bin = 0; bin < d_view.bins; bin++)
        d_inverse_floor[bin] = 1 / std::max(d_floor.power()[bin], least_floor);

    for (int tile = d_view.first_new_frame() / spectrogram::frames_per_tile; tile < d_view.tiles();
         tile++) {
        find_peaks(tile);
        std::size_t kept = 0;
        for (track& burst : d_tracks) {
            if (follow(burst, tile))
                d_tracks[kept++] = burst;
            else
                report(burst, result);
        }
        d_tracks.resize(kept);
        for (const peak& top : d_peaks)
            if (!top.claimed && int(d_tracks.size()) < max_tracks * scale) {
                const float before = tile >= 2 ? height_near(tile - 2, top.bin) : INFINITY;
                d_tracks.push_back(
                    {int(std::lround(top.bin)), start_of_tile(tile), 0, before, top.height, 0});
                extend(d_tracks.back(), tile, top);
            }
    }
    if (last)
        for (track& burst : d_tracks) {
            burst.hidden |= burst.silent_tiles ? 0 : hidden_end;
            report(burst, result);
        }
}

void burst_finder::find_peaks(int tile)
{
    const int bins = d_view.bins;
    const float* smoothed = d_smoothed.data();
    d_peaks.clear();
    if (!whiten(d_smoothed.data(), &d_ratios[1], d_view.tile(tile), d_inverse_floor.data(), bins) ||
        !set_background(d_background.data(), d_erase_narrow(smoothed), smoothed, bins))
        return;
    for (int bin = 0; bin < bins; bin++) {
        if (smoothed[bin] <= least_ratio * d_background[bin])
            continue;
        const int low = std::max(0, bin - gate_bins), high = std::min(bins, bin + gate_bins + 1);
        if (std::any_of(smoothed + low, smoothed + high,
                        [&](float v) { return v > smoothed[bin]; }))
            continue;
        // The highest bin of a flat burst wanders, and its centroid does not.
        float weight = 0, moment = 0;
        for (int i = low; i < high; i++)
            if (const float height = smoothed[i] - d_background[i]; height > smoothed[bin] / 8) {
                weight += height;
                moment += height * i;
            }
        d_peaks.push_back({moment / weight, smoothed[bin] - d_background[bin], false});
        bin += gate_bins;
    }
}

float burst_finder::height_near(int tile, float bin) const
{
    const int middle = std::clamp<int>(std::lround(bin), 2, d_view.bins - 3);
    float sum = 0;
    for (int i = middle - 2; i <= middle + 2; i++)
        sum += d_view.tile(tile)[i] * d_inverse_floor[i];
    return sum / 5 - 1;
}

bool burst_finder::follow(track& burst, int tile)
{
    const bool young = burst.tiles <= 2;
    for (peak& top : d_peaks) {
        if (top.claimed || std::abs(top.bin - burst.bin()) > gate_bins)
            continue;
        // A burst's first tile holds only a part of it.
        const float ratio = top.height / burst.height();
        if (ratio * same_burst_ratio > 1 && (young || ratio < same_burst_ratio)) {
            top.claimed = true;
            extend(burst, tile, top);
            return burst.last_s - burst.first_s <= longest_s;
        }
    }
    if (young)
        return false;
    if (height_near(tile, burst.bin()) < covering_share * burst.height())
        return ++burst.silent_tiles < max_silent_tiles;
    // Covered after it fell silent, it had ended.
    return burst.silent_tiles < 2 && ++burst.covered_tiles * d_tile_s < max_covered_s;
}

void burst_finder::extend(track& burst, int tile, const peak& top)
{
    if (burst.covered_tiles > 2)
        burst.hidden |= hidden_middle;
    burst.silent_tiles = burst.covered_tiles = 0;
    burst.tiles++;
    burst.last_s = start_of_tile(tile);
    burst.last_height = top.height;
    burst.height_sum += top.height;
    burst.bin_sum += top.height * top.bin;
    const int first = burst.origin_bin - reach;
    for (int bin = std::max(0, first); bin < std::min(d_view.bins, first + 2 * reach + 1); bin++)
        burst.spectrum[bin - first] +=
            d_view.tile(tile)[bin] - d_background[bin] * d_floor.power()[bin];
}

void burst_finder::report(const track& burst, survey& result)
{
    // The first and last tiles are partly filled, and their heights tell how far.
    const float height = burst.height();
    const double start_s =
        burst.first_s + d_tile_s * (1 - std::min(1.0f, burst.first_height / height));
    const double end_s = burst.last_s + d_tile_s * std::min(1.0f, burst.last_height / height);
    if (end_s - start_s < shortest_s || burst.last_s - burst.first_s > longest_s || burst.tiles < 5)
        return;
    const int hidden = burst.hidden | (burst.covered_tiles > 1 ? hidden_end : 0) |
                       (burst.height_before >= covering_share * height ? hidden_start : 0);
    if ((hidden & hidden_start) && (hidden & hidden_end))
        return;

    const auto& spectrum = burst.spectrum;
    const int middle =
        std::clamp<int>(std::lround(burst.bin()) - burst.origin_bin + reach, 3, 2 * reach - 3);
    const int top =
        std::max_element(&spectrum[middle - 3], &spectrum[middle + 3] + 1) - spectrum.data();
    if (!(spectrum[top] > 0))
        return;
    const double low = quarter_power_edge(spectrum, top, -1),
                 high = quarter_power_edge(spectrum, top, 1);
    // A tone is two bins wide through the Hann window.
    const double width_hz = std::sqrt(std::max(0.25, std::pow(high - low, 2) - 4)) * d_view.bin_hz;
    const double bin = burst.origin_bin - reach + (low + high) / 2;
    const double power = std::accumulate(spectrum.begin() + int(low),
                                         spectrum.begin() + int(std::ceil(high)) + 1, 0.0) /
                         burst.tiles;

    // The receiver's IQ image of a strong burst would look like one more channel.
    const int tile =
        std::max(0, int(std::lround((burst.last_s - start_of_tile(0)) / d_tile_s)) - 1);
    if (height_near(tile, d_view.bins - bin) > image_ratio * height &&
        height_near(std::min(tile + 3, d_view.tiles() - 1), d_view.bins - bin) <
            image_ratio * height / 4)
        return;
    if (d_reports_left-- <= 0) {
        result.skipped++;
        return;
    }
    observation seen{waveform::burst,
                     start_s,
                     end_s - start_s,
                     d_view.offset_hz(bin),
                     width_hz,
                     power_to_db(std::max(0.0, power)),
                     0,
                     static_cast<double>(hidden)};
    if (could_be_ofdm(seen)) {
        if (d_prefix_tests_left-- <= 0)
            result.skipped++;
        else if (const auto signal = test_prefix(d_view, seen))
            seen = d_signals.emplace_back(*signal).seen;
    }
    result.observations.push_back(seen);
}

} // namespace gr::drodetect
