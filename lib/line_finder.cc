#include "line_finder.h"
#include "sync_test.h"
#include "vectorize.h"

#include <algorithm>
#include <array>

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
// Video never pauses. So where a quarter of a second has shown none, ten looks a second will do.
constexpr unsigned eager_surveys = 10, surveys_between_looks = 4;
constexpr int max_rates = 4;
// In standard deviations. Noise tops 4.7 somewhere in each survey.
constexpr double least_height = 5.2;
// Rates that drift apart by less than this over a survey fold alike.
constexpr double same_rate_drift_s = 3e-6;
constexpr double same_channel_hz = 8e6;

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
void add_neighbours(std::int16_t* __restrict out, const std::int16_t* __restrict sums, int bins)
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

//! The greatest sum of one bin's pulses over three microseconds of the line.
int fold_finely(const std::vector<int>& pulses, double lines_per_frame)
{
    std::array<int, fine_phases> sums{};
    for (std::size_t frame = 0; frame < pulses.size(); frame++)
        sums[static_cast<int>(frame * lines_per_frame * fine_phases) % fine_phases] +=
            pulses[frame];
    int greatest = 0;
    for (int i = 0; i < fine_phases; i++)
        greatest =
            std::max(greatest, sums[i] + sums[(i + 1) % fine_phases] + sums[(i + 2) % fine_phases]);
    return greatest;
}

} // namespace

line_finder::line_finder(const spectrogram& view)
    : d_view(view), d_piece((phases + 1) * view.bins), d_sum(phases * view.bins)
{
}

void line_finder::find(survey& result)
{
    const unsigned without = d_surveys_without++;
    if (d_view.frames() < least_frames ||
        (without >= eager_surveys && without % surveys_between_looks))
        return;
    std::vector<candidate> best(d_view.bins, {0, 0, 0});
    fold(ntsc_line_s, best);
    fold(pal_line_s, best);

    const double deviation = pulse_deviation * std::sqrt(2.0 * d_view.frames() / phases);
    const double same_rate = same_rate_drift_s / (d_view.frames() * d_view.frame_s);
    std::vector<observation> found;
    for (int i = 0; i < max_rates; i++) {
        const candidate pulse = *std::max_element(
            best.begin(), best.end(), [](auto& a, auto& b) { return a.height < b.height; });
        if (pulse.height * (1 << piece_shift) < least_height * deviation)
            break;
        for (candidate& other : best)
            if (std::abs(other.line_s / pulse.line_s - 1) < same_rate)
                other.height = 0;
        for (const observation& video : test_sync(d_view, refine(pulse)))
            if (std::none_of(found.begin(), found.end(), [&](const observation& earlier) {
                    return std::abs(earlier.offset_hz - video.offset_hz) < same_channel_hz;
                }))
                found.push_back(video);
    }
    if (!found.empty())
        reset();
    result.observations.insert(result.observations.end(), found.begin(), found.end());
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
        add_neighbours(&d_pieces[piece * cells], d_piece.data(), bins);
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

double line_finder::refine(const candidate& pulse) const
{
    std::vector<int> pulses(d_view.frames() - 2);
    for (std::size_t frame = 0; frame < pulses.size(); frame++)
        pulses[frame] = pulse_at(d_view.levels(1 + frame) + pulse.bin, d_view.bins);
    double line_s = pulse.line_s;
    int greatest = 0;
    for (double drift_s : {0.0, -1.5e-6, 1.5e-6, -3e-6, 3e-6}) {
        const double trial_s = pulse.line_s * (1 + drift_s / (pulses.size() * d_view.frame_s));
        if (const int height = fold_finely(pulses, d_view.frame_s / trial_s); height > greatest) {
            greatest = height;
            line_s = trial_s;
        }
    }
    return line_s;
}

} // namespace gr::drodetect
