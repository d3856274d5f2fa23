#include "sync_test.h"
#include "vectorize.h"

#include <algorithm>
#include <optional>

namespace gr::drodetect
{
namespace
{

constexpr int phases = 64; // About a microsecond each.
// From the middle of the 4.7 us sync to the front porch's side, and to the back porch.
constexpr int side_phases = 4, back_porch_phases = 5, clear_phases = 9;
// In standard deviations of the rest of the line.
constexpr double least_pulse = 6.5, least_porch = 3.5;
constexpr double least_porch_share = 0.12, splatter_ratio = 20;
// Far below a strong signal, levels follow its splatter. That must not count as structure.
constexpr float depth = 15 * levels_per_db;
// Sync lies 0.3 of the peak-to-peak deviation from the porch.
constexpr double sync_share = 0.3;
constexpr double least_step_hz = 0.3e6, greatest_step_hz = 6e6, other_channel_hz = 10e6;
constexpr double hann_noise_bins_db = 1.76;
constexpr std::size_t max_pulses = 16;

DRODETECT_VECTORIZE
void fold(int* __restrict sums, int* __restrict counts, const level* __restrict row, int frames,
          int bins, double lines_per_frame)
{
    for (int frame = 0; frame < frames; frame++, row += bins) {
        const int phase = static_cast<int>(frame * lines_per_frame * phases) % phases;
        counts[phase]++;
        for (int bin = 0; bin < bins; bin++)
            sums[phase * bins + bin] += row[bin];
    }
}

int distance(int phase, int other)
{
    return std::min((phase - other) & (phases - 1), (other - phase) & (phases - 1));
}

double power_of(double mean_level) { return std::pow(10, level_to_db(mean_level) / 10); }

//! Mean levels by phase in the line and by bin, smoothed over three microseconds.
class mean_line
{
public:
    mean_line(const spectrogram& view, double line_s)
        : noise_deviation(pulse_deviation / std::sqrt(3.0 * view.frames() / phases)),
          d_bins(view.bins), d_levels(phases * d_bins)
    {
        std::vector<int> sums(phases * d_bins), counts(phases);
        fold(sums.data(), counts.data(), view.levels(0), view.frames(), d_bins,
             view.frame_s / line_s);
        for (int phase = 0; phase < phases; phase++) {
            const int before = (phase + phases - 1) % phases, after = (phase + 1) % phases;
            const float count = std::max(1, counts[before] + counts[phase] + counts[after]);
            for (int bin = 0; bin < d_bins; bin++)
                d_levels[phase * d_bins + bin] =
                    (sums[before * d_bins + bin] + sums[phase * d_bins + bin] +
                     sums[after * d_bins + bin]) /
                    count;
        }
    }

    float at(int phase, int bin, float floor = 0) const
    {
        return std::max(floor, d_levels[(phase & (phases - 1)) * d_bins + bin]);
    }

    float pulse(int phase, int bin, float floor = 0) const
    {
        return 2 * at(phase, bin, floor) - at(phase - side_phases, bin, floor) -
               at(phase + side_phases, bin, floor);
    }

    const double noise_deviation;

private:
    const int d_bins;
    std::vector<float> d_levels;
};

struct pulse {
    int phase, bin;
    double power; //!< Above its sides.
};

struct match {
    pulse sync;
    observation video;
    double fit; //!< A part of the picture can pass too, but it lacks a porch on both sides.
};

//! Each bin's best pulse, strongest first. Sync holds the whole carrier, so little is stronger.
std::vector<pulse> find_pulses(const mean_line& line, int bins)
{
    std::vector<pulse> pulses;
    for (int bin = 0; bin < bins; bin++) {
        const auto middle = [&](int phase) {
            return line.at(phase - 1, bin) + line.at(phase + 1, bin);
        };
        int best = -1;
        for (int phase = 0; phase < phases; phase++)
            if (line.pulse(phase, bin) >= least_pulse * line.noise_deviation &&
                (best < 0 || middle(phase) > middle(best)))
                best = phase;
        if (best < 0)
            continue;
        const float side =
            std::max(line.at(best - side_phases, bin), line.at(best + side_phases, bin));
        pulses.push_back({best, bin, power_of(line.at(best, bin)) - power_of(side)});
    }
    std::sort(pulses.begin(), pulses.end(), [](auto& a, auto& b) { return a.power > b.power; });
    pulses.resize(std::min(pulses.size(), max_pulses));
    return pulses;
}

std::optional<match> test_pulse(const spectrogram& view, const mean_line& line, const pulse& sync)
{
    const float top = line.at(sync.phase, sync.bin), floor = top - depth;
    const float height = line.pulse(sync.phase, sync.bin, floor);

    // Nothing else in the line comes near the sync's frequency. Any signal that repeats, such as a
    // test packet, folds into some pattern, and the rest of the line shows how rough that is.
    const int low = std::max(0, sync.bin - 3), high = std::min(view.bins, sync.bin + 4);
    double squares = 0;
    for (int phase = sync.phase + clear_phases; phase <= sync.phase + phases - clear_phases;
         phase++) {
        if (line.at(phase, sync.bin) > top - height / 6)
            return {};
        for (int bin = low; bin < high; bin++)
            squares += std::pow(line.pulse(phase, bin, floor), 2);
    }
    const double deviation = std::max(
        line.noise_deviation, std::sqrt(squares / (high - low) / (phases - 2 * clear_phases + 1)));
    if (!(sync.power > 0 && height >= least_pulse * deviation))
        return {};

    // An impulse adds power in its bins; frequency modulation takes it from the porch's.
    const int reach = greatest_step_hz / view.bin_hz;
    int porch = -1;
    double porch_power = least_porch_share * sync.power;
    for (int bin = std::max(0, sync.bin - reach); bin < std::min(view.bins, sync.bin + reach + 1);
         bin++) {
        if (std::abs(bin - sync.bin) * view.bin_hz < least_step_hz ||
            -line.pulse(sync.phase, bin, floor - depth) < least_porch * deviation)
            continue;
        const double power = power_of(line.at(sync.phase + back_porch_phases, bin)) -
                             power_of(line.at(sync.phase, bin));
        if (power > porch_power) {
            porch_power = power;
            porch = bin;
        }
    }
    if (porch < 0)
        return {};
    const double swing_hz = (porch - sync.bin) * view.bin_hz / sync_share;
    const observation video{waveform::analog_video,
                            view.time_of_sample(0),
                            view.frames() * view.frame_s,
                            view.offset_hz(sync.bin) + swing_hz / 2,
                            std::abs(swing_hz),
                            level_to_db(top) + hann_noise_bins_db,
                            std::pow(height / deviation, 2) / 2,
                            0};
    const double front_power =
        power_of(line.at(sync.phase - side_phases, porch)) - power_of(line.at(sync.phase, porch));
    return match{sync, video, sync.power * porch_power * std::max(front_power, 0.01 * porch_power)};
}

} // namespace

std::vector<observation> test_sync(const spectrogram& view, double line_s)
{
    const mean_line line(view, line_s);
    std::vector<match> matches;
    const std::vector<pulse> pulses = find_pulses(line, view.bins);
    for (const pulse& sync : pulses) {
        const auto is_splatter_of = [&](const pulse& other) {
            return other.power > splatter_ratio * sync.power &&
                   distance(sync.phase, other.phase) <= side_phases;
        };
        if (std::any_of(pulses.begin(), pulses.end(), is_splatter_of))
            continue;
        if (const auto passed = test_pulse(view, line, sync))
            matches.push_back(*passed);
    }
    std::sort(matches.begin(), matches.end(), [](auto& a, auto& b) { return a.fit > b.fit; });

    std::vector<observation> found;
    for (auto one = matches.begin(); one != matches.end(); ++one) {
        // Images and subcarriers repeat a transmitter's sync at the same moment.
        const auto is_its_source = [&](const match& better) {
            return std::abs(better.sync.bin - one->sync.bin) * view.bin_hz < other_channel_hz ||
                   distance(one->sync.phase, better.sync.phase) <= clear_phases;
        };
        if (std::none_of(matches.begin(), one, is_its_source)) {
            found.push_back(one->video);
            found.back().detail = 1 / line_s;
        }
    }
    return found;
}

} // namespace gr::drodetect
