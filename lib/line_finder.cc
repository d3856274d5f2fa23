#include "line_finder.h"
#include "vectorize.h"

#include <algorithm>
#include <array>
#include <tuple>

namespace gr::drodetect
{
namespace
{

constexpr double ntsc_line_s = 1 / 15734.27, pal_line_s = 1 / 15625.0;
// Cheap cameras stray from the standard. A piece is short enough to fold at the nominal rate.
constexpr double rate_tolerance = 0.003;
constexpr int frames_per_piece = 384;
constexpr int phases = 32;
constexpr int fine_phases = 64;
constexpr int piece_shift = 4; // Keeps the sum of the pieces within 16 bits.
constexpr int least_frames = 128;
constexpr int max_candidates = 6;

// In standard deviations. Noise tops 4.7 somewhere in each survey's first search.
constexpr double least_height = 5.2, least_pulse = 7, least_porch = 4;
// Sync lies 0.3 of the peak-to-peak deviation from the porch.
constexpr double sync_share = 0.3;
constexpr double least_step_hz = 0.3e6, greatest_step_hz = 6e6;
// Images and subcarriers repeat a transmitter's lines at its own rate.
constexpr double same_rate_hz = 6, same_channel_hz = 8e6;

// Twice a frame's level less its neighbours': large for a pulse, and zero for anything slow.
const double pulse_deviation = std::sqrt(6.0) * level_deviation;
inline int pulse_at(const level* cell, int bins) { return 2 * cell[0] - cell[-bins] - cell[bins]; }

DRODETECT_VECTORIZE
void fold_piece(std::int16_t* __restrict sums, const level* __restrict row, int frames, int bins,
                double line, double lines_per_frame)
{
    for (int frame = 0; frame < frames; frame++, row += bins, line += lines_per_frame) {
        std::int16_t* sum = sums + static_cast<int>(line * phases) % phases * bins;
        for (int bin = 0; bin < bins; bin++)
            sum[bin] += pulse_at(row + bin, bins);
    }
}

//! Adds neighbouring phases, which together are as long as a sync pulse.
DRODETECT_VECTORIZE
void add_pairs(std::int16_t* __restrict out, const std::int16_t* __restrict sums, int bins)
{
    for (int i = 0; i < phases * bins; i++)
        out[i] = (sums[i] + sums[i + bins] + (1 << (piece_shift - 1))) >> piece_shift;
}

DRODETECT_VECTORIZE
void add(std::int16_t* __restrict sum, const std::int16_t* __restrict values, int count)
{
    for (int i = 0; i < count; i++)
        sum[i] += values[i];
}

DRODETECT_VECTORIZE
void keep_greatest(std::int16_t* __restrict first, const std::int16_t* __restrict rest, int bins)
{
    for (int phase = 1; phase < phases; phase++, rest += bins)
        for (int bin = 0; bin < bins; bin++)
            first[bin] = std::max(first[bin], rest[bin]);
}

using profile = std::array<int, fine_phases>;

//! One bin's pulses by their phase in the line, summed over three microseconds.
profile fold_finely(const std::vector<int>& pulses, double lines_per_frame)
{
    profile sums{}, smoothed;
    for (std::size_t frame = 0; frame < pulses.size(); frame++)
        sums[static_cast<int>(frame * lines_per_frame * fine_phases) % fine_phases] +=
            pulses[frame];
    for (int i = 0; i < fine_phases; i++)
        smoothed[i] =
            sums[(i + fine_phases - 1) % fine_phases] + sums[i] + sums[(i + 1) % fine_phases];
    return smoothed;
}

//! Whether no other part of the line holds a pulse like the one at `peak`.
bool is_once_a_line(const profile& folded, int peak)
{
    for (int distance = 8; distance <= fine_phases - 8; distance++)
        if (folded[(peak + distance) % fine_phases] > 0.6 * folded[peak])
            return false;
    return true;
}

} // namespace

line_finder::line_finder(const spectrogram& view)
    : d_view(view), d_piece((phases + 1) * view.bins), d_sum(phases * view.bins)
{
}

void line_finder::find(survey& result)
{
    if (d_view.frames() < least_frames)
        return;
    std::vector<candidate> best(d_view.bins, {0, 0, 0});
    fold(ntsc_line_s, best);
    fold(pal_line_s, best);

    const double deviation = pulse_deviation * std::sqrt(2.0 * d_view.frames() / phases);
    std::vector<observation> found;
    for (int i = 0; i < max_candidates; i++) {
        const candidate pulse = *std::max_element(
            best.begin(), best.end(), [](auto& a, auto& b) { return a.height < b.height; });
        if (pulse.height * (1 << piece_shift) < least_height * deviation)
            break;
        for (int bin = std::max(0, pulse.bin - 3); bin < std::min(d_view.bins, pulse.bin + 4);
             bin++)
            best[bin].height = 0;
        if (const auto video = confirm(pulse))
            found.push_back(*video);
    }

    std::sort(found.begin(), found.end(),
              [](auto& a, auto& b) { return a.strength_dbfs > b.strength_dbfs; });
    for (auto video = found.begin(); video != found.end(); ++video)
        if (std::none_of(found.begin(), video, [&](const observation& stronger) {
                return std::abs(stronger.detail - video->detail) < same_rate_hz ||
                       std::abs(stronger.offset_hz - video->offset_hz) < same_channel_hz;
            }))
            result.observations.push_back(*video);
}

void line_finder::fold(double nominal_line_s, std::vector<candidate>& best)
{
    const int bins = d_view.bins, cells = phases * bins, frames = d_view.frames() - 2;
    const int pieces = (frames + frames_per_piece - 1) / frames_per_piece;
    const double lines_per_frame = d_view.frame_s / nominal_line_s;
    d_pieces.resize(pieces * cells);
    for (int piece = 0; piece < pieces; piece++) {
        const int first = piece * frames_per_piece;
        std::fill(d_piece.begin(), d_piece.end(), 0);
        fold_piece(d_piece.data(), d_view.levels(1 + first),
                   std::min(frames_per_piece, frames - first), bins, first * lines_per_frame,
                   lines_per_frame);
        std::copy_n(d_piece.begin(), bins, d_piece.begin() + cells);
        add_pairs(&d_pieces[piece * cells], d_piece.data(), bins);
    }

    // Each trial lets the pulse drift by two more phases from the first piece to the last.
    const double phases_per_piece = frames_per_piece * lines_per_frame * phases;
    const double error_step = 2 / (phases_per_piece * pieces);
    const int trials = std::ceil(rate_tolerance / error_step - 0.5);
    for (int trial = -trials; trial <= trials; trial++) {
        const double error = trial * error_step;
        std::fill(d_sum.begin(), d_sum.end(), 0);
        for (int piece = 0; piece < pieces; piece++) {
            const int drift = std::lround(error * phases_per_piece * piece);
            const int split = (drift % phases + phases) % phases * bins;
            add(d_sum.data(), &d_pieces[piece * cells + split], cells - split);
            add(d_sum.data() + cells - split, &d_pieces[piece * cells], split);
        }
        keep_greatest(d_sum.data(), &d_sum[bins], bins);
        for (int bin = 0; bin < bins; bin++)
            if (d_sum[bin] > best[bin].height)
                best[bin] = {bin, nominal_line_s * (1 + error), d_sum[bin]};
    }
}

std::optional<observation> line_finder::confirm(candidate pulse) const
{
    const int bins = d_view.bins;
    std::vector<int> pulses(d_view.frames() - 2);
    for (std::size_t frame = 0; frame < pulses.size(); frame++)
        pulses[frame] = pulse_at(d_view.levels(1 + frame) + pulse.bin, bins);

    const double span_s = pulses.size() * d_view.frame_s;
    profile folded{};
    int peak = 0;
    double line_s = pulse.line_s;
    for (double drift_s : {0.0, -1.5e-6, 1.5e-6, -3e-6, 3e-6}) {
        const double trial_s = pulse.line_s * (1 + drift_s / span_s);
        const profile trial = fold_finely(pulses, d_view.frame_s / trial_s);
        const int trial_peak = std::max_element(trial.begin(), trial.end()) - trial.begin();
        if (trial[trial_peak] > folded[peak])
            std::tie(folded, peak, line_s) = std::tie(trial, trial_peak, trial_s);
    }
    if (!is_once_a_line(folded, peak))
        return {};

    // The frames that fall on the sync pulse, bin by bin.
    const int reach = greatest_step_hz / d_view.bin_hz;
    const int low = std::max(0, pulse.bin - reach), high = std::min(bins, pulse.bin + reach + 1);
    std::vector<double> sums(bins), squares(bins), beside(bins);
    double count = 0, sync_level = 0;
    for (std::size_t frame = 0; frame < pulses.size(); frame++) {
        const int phase = frame * d_view.frame_s / line_s * fine_phases;
        if ((phase + fine_phases + 1 - peak) % fine_phases > 2)
            continue;
        const level* row = d_view.levels(1 + frame);
        for (int bin = low; bin < high; bin++) {
            const double value = pulse_at(row + bin, bins);
            sums[bin] += value;
            squares[bin] += value * value;
            beside[bin] += row[bin - bins] + row[bin + bins];
        }
        sync_level += row[pulse.bin];
        count++;
    }
    // Student's t, since other signals on the air spread the levels more than noise does.
    const auto significance = [&](int bin) {
        const double mean = sums[bin] / count, variance = squares[bin] / count - mean * mean;
        return mean * std::sqrt(count / std::max(variance, pulse_deviation * pulse_deviation / 2));
    };
    // Impulses add power in their bins; frequency modulation takes it from another. The colour
    // burst's sidebands pause for the sync too, so the porch is the strongest of those that do.
    int porch = -1;
    for (int bin = low; bin < high; bin++)
        if (std::abs(bin - pulse.bin) * d_view.bin_hz >= least_step_hz &&
            -significance(bin) >= least_porch && (porch < 0 || beside[bin] > beside[porch]))
            porch = bin;
    if (porch < 0 || !(significance(pulse.bin) >= least_pulse))
        return {};

    const double deviation_hz = (porch - pulse.bin) * d_view.bin_hz / sync_share;
    constexpr double hann_noise_bins_db = 1.76;
    return observation{waveform::analog_video,
                       d_view.time_of_sample(0),
                       span_s,
                       d_view.offset_hz(pulse.bin) + deviation_hz / 2,
                       std::abs(deviation_hz),
                       level_to_db(sync_level / count) + hann_noise_bins_db,
                       significance(pulse.bin) * significance(pulse.bin) / 2,
                       1 / line_s};
}

} // namespace gr::drodetect
