#include "droneid_finder.h"
#include "vectorize.h"

#include <algorithm>

namespace gr::drodetect
{
namespace
{

constexpr int carriers = 601;
constexpr int delays = 1024;
constexpr double width_hz = carriers * carrier_spacing_hz;
constexpr double burst_s = 9 * symbol_s;
constexpr int line_frames = spectrogram::frames_per_lag;
constexpr double sweep_hz_per_frame = width_hz / line_frames;
// A sweep that starts between two of these loses only its end.
constexpr int frames_between_lines = 4;
// Room for the rest of the burst and its margin, and for sliding along the line.
constexpr int lookahead_frames = 128;
constexpr double margin_s = 40e-6;
// Lines are compared with their parallels, so neither the noise floor nor Wi-Fi needs to be known.
constexpr int parallel = 8; // Bins. Both sides together make one vector.
constexpr int least_contrast = 6.5 * levels_per_db * line_frames;
constexpr int clear_contrast = 10 * levels_per_db * line_frames;
constexpr int max_false_sweeps = 12;
// Noise passes at one of 1024 delays once in 10^5 tries, and it must pass for both roots.
constexpr double least_significance = 18;

std::vector<cf32> conjugate_zadoff_chu(int root)
{
    std::vector<cf32> values(carriers);
    for (long k = 0; k < carriers; k++)
        values[k] = std::polar<float>(1, M_PI * (root * k * (k + 1) % (2 * carriers)) / carriers);
    return values;
}

//! Sums along the lines that start in each bin, and returns the best contrast among them.
DRODETECT_VECTORIZE
int sum_lines(level* __restrict sums, const level* __restrict levels, const int* steps, int bins)
{
    using run = level __attribute__((vector_size(32), may_alias, aligned(2)));
    for (int bin = -parallel; bin < bins + parallel; bin += sizeof(run) / sizeof(level)) {
        run sum{};
#pragma GCC unroll 16
        for (int i = 0; i < line_frames; i++)
            sum += *reinterpret_cast<const run*>(levels + bin + steps[i]);
        *reinterpret_cast<run*>(sums + bin) = sum;
    }
    int best = 0;
    for (int bin = 0; bin < bins; bin++) {
        const int below = sums[bin] - sums[bin - parallel],
                  above = sums[bin] - sums[bin + parallel];
        const int contrast = below < above ? below : above;
        best = contrast > best ? contrast : best;
    }
    return best;
}

} // namespace

droneid_finder::droneid_finder(const spectrogram& view)
    : d_view(view), d_symbol_fft(view, khz15), d_delay_fft(delays), d_spectrum(delays),
      d_first_reference(conjugate_zadoff_chu(600)), d_second_reference(conjugate_zadoff_chu(147)),
      d_line_sums(3 * view.bins)
{
}

void droneid_finder::find(bool last, survey& result)
{
    if (d_view.sample_rate < width_hz / 2)
        return;
    auto sweeps =
        find_sweeps(std::max(frames_between_lines, d_view.first_new_frame() - lookahead_frames),
                    d_view.frames() - (last ? line_frames : lookahead_frames));
    std::sort(sweeps.begin(), sweeps.end(),
              [](auto& a, auto& b) { return a.contrast > b.contrast; });
    // A picture's ramps and OcuSync's own references are sweeps too, and do not mean a crowded
    // band.
    const bool has_video = std::any_of(result.observations.begin(), result.observations.end(),
                                       [](auto& seen) { return seen.kind != waveform::burst; });
    std::vector<burst> bursts;
    // The same burst again: from the last survey, or as its own IQ image.
    const auto is_known = [&](const place& middle) {
        const double time_s = d_view.time_of_frame(middle.frame);
        return std::abs(time_s - d_latest_s) < 2 * symbol_s ||
               std::any_of(bursts.begin(), bursts.end(), [&](const burst& other) {
                   return std::abs(time_s - d_view.time_of_frame(other.middle.frame)) <
                          2 * symbol_s;
               });
    };
    int false_sweeps = 0;
    for (const sweep& candidate : sweeps) {
        if (is_known(candidate.middle))
            continue;
        if (false_sweeps == max_false_sweeps)
            result.skipped += !has_video && candidate.contrast >= clear_contrast;
        else if (const auto found = confirm(candidate.middle))
            bursts.push_back(*found);
        else
            false_sweeps++;
    }
    std::sort(bursts.begin(), bursts.end(),
              [](auto& a, auto& b) { return a.middle.frame < b.middle.frame; });
    for (const burst& found : bursts)
        report(found, result);
}

std::vector<droneid_finder::sweep> droneid_finder::find_sweeps(int first_frame, int end_frame)
{
    const int bins = d_view.bins;
    level* sums = &d_line_sums[bins];
    std::vector<sweep> sweeps;
    for (int sense : {1, -1}) {
        // A line that leaves the view runs on into the next row, much as the signal would alias.
        int steps[line_frames];
        for (int i = 0; i < line_frames; i++)
            steps[i] = i * bins - std::lround(sense * (i - (line_frames - 1) / 2.0) *
                                              sweep_hz_per_frame / d_view.bin_hz);
        for (int frame = first_frame; frame < end_frame; frame += frames_between_lines) {
            const int contrast = sum_lines(sums, d_view.levels(frame), steps, bins);
            if (contrast < least_contrast)
                continue;
            int bin = 0;
            while (sums[bin] - std::max(sums[bin - parallel], sums[bin + parallel]) != contrast)
                bin++;
            const sweep found{{frame + (line_frames - 1) / 2.0, d_view.offset_hz(bin), sense},
                              contrast};
            const bool repeats = !sweeps.empty() && sweeps.back().middle.sense == sense &&
                                 found.middle.frame - sweeps.back().middle.frame < line_frames;
            if (!repeats)
                sweeps.push_back(found);
            else if (contrast > sweeps.back().contrast)
                sweeps.back() = found;
        }
    }
    return sweeps;
}

std::optional<droneid_finder::burst> droneid_finder::confirm(place middle)
{
    double first = match(middle, d_first_reference);
    if (first < least_significance)
        return {};
    // Along a sweep, time and frequency trade against each other: slide to where it matches best.
    for (double frames : {4.0, 4.0, 2.0, 1.0, 0.5})
        for (double shift : {frames, -frames}) {
            const place moved{middle.frame + shift,
                              middle.offset_hz - middle.sense * shift * sweep_hz_per_frame,
                              middle.sense};
            if (const double significance = match(moved, d_first_reference); significance > first) {
                first = significance;
                middle = moved;
                break;
            }
        }
    // A whole number of carriers of tuning error only delays a Zadoff-Chu symbol. Try the
    // fractions.
    double second = 0;
    for (int third = 0; third < 3; third++)
        second = std::max(second,
                          match({middle.frame + 2 * symbol_s / d_view.frame_s,
                                 middle.offset_hz + third * carrier_spacing_hz / 3, middle.sense},
                                d_second_reference));
    if (second < least_significance)
        return {};
    return burst{middle, std::min(first, second), d_band_power};
}

void droneid_finder::report(const burst& found, survey& result)
{
    const place& middle = found.middle;
    d_latest_s = d_view.time_of_frame(middle.frame);
    const auto sample_at = [&](double later_s) {
        const double sample = d_view.middle_sample(middle.frame) + later_s * d_view.sample_rate;
        return d_view.samples() + std::clamp<int>(sample, 0, d_view.sample_count());
    };
    result.droneid_bursts.push_back(
        {result.observations.size(),
         middle.sense < 0,
         {sample_at(-3.5 * symbol_s - margin_s), sample_at(5.5 * symbol_s + margin_s)}});
    result.observations.push_back({waveform::droneid, d_latest_s - 3.5 * symbol_s, burst_s,
                                   middle.offset_hz, width_hz, power_to_db(found.power),
                                   found.significance, 0});
}

double droneid_finder::match(const place& middle, const std::vector<cf32>& reference)
{
    const int length = d_view.lag;
    const int start = std::lround(d_view.middle_sample(middle.frame)) - length / 2;
    if (start < 0 || start + length > d_view.sample_count())
        return 0;
    const int reach = std::min(carriers / 2, (length - 1) / 2);
    d_symbol_fft.execute(start, middle.offset_hz / carrier_spacing_hz - reach, 2 * reach + 1,
                         d_spectrum.data());

    // Phase alone is used, so a strong narrow signal inside the band spoils only its own carriers.
    cf32* products = d_delay_fft.input();
    std::fill_n(products, delays, cf32{});
    d_band_power = 0;
    for (int k = -reach; k <= reach; k++) {
        const cf32 value =
            middle.sense > 0 ? d_spectrum[reach + k] : std::conj(d_spectrum[reach - k]);
        const float power = std::norm(value) + 1e-30f;
        products[k + reach] = value * reference[k + carriers / 2] / std::sqrt(power);
        d_band_power += power;
    }
    d_delay_fft.execute(d_spectrum.data());
    const auto power_at = [&](int delay) { return std::norm(d_spectrum[delay & (delays - 1)]); };
    int best = 0;
    float peak = 0;
    for (int delay = 0; delay < delays; delay++)
        if (power_at(delay) > peak)
            peak = power_at(best = delay);
    // With its neighbours, the peak does not depend on where it falls between two delays.
    return (power_at(best - 1) + peak + power_at(best + 1)) / delays;
}

} // namespace gr::drodetect
