#pragma once

#include "batch_fft.h"

#include <gnuradio/drodetect/sample_format.h>

#include <cmath>
#include <cstdint>
#include <vector>

namespace gr::drodetect
{

//! OcuSync and DroneID space their OFDM carriers as LTE does...
constexpr double carrier_spacing_hz = 15e3;
//! ...and with their cyclic prefixes send seven symbols in half a millisecond.
constexpr double symbol_s = 0.5e-3 / 7;
constexpr double prefix_s = 4.7e-6;
//! DJI's O4 doubles the spacing, as 5G does, and so halves the symbol and its prefix.
enum spacing { khz15 = 1, khz30 = 2 };

//! A level is a logarithm of power, in sixteenths of an octave.
using level = std::uint16_t;
constexpr double levels_per_db = 16 / 3.0103;
//! The spread of a level in Gaussian noise, whatever its power.
constexpr double level_deviation = 5.57 * levels_per_db;
//! The mean level of Gaussian noise lies this far below the level of its mean power.
constexpr double level_bias_db = 2.51;

inline double level_to_db(double value) { return (value + 0.5 - 127 * 16) / levels_per_db + 0.17; }
inline double power_to_db(double power) { return 10 * std::log10(power + 1e-30); }

/*!
 * \brief The latest 26 ms of a stream in the forms that the finders share, from one short FFT.
 *
 * A frame is about 6.4 us of Hann window with bins of about 156 kHz, lowest frequency first.
 * Sixteen frames span one `lag`, the 66.7 us between a cyclic prefix and its original. Powers are
 * scaled so that a frame's bins add up to its power relative to full scale.
 */
class spectrogram
{
public:
    static constexpr int frames_per_lag = 16;
    static constexpr int frames_per_tile = 8;
    static constexpr int bins_per_group = 8;
    static constexpr int lags_per_survey = 360;
    static constexpr int lags_kept = 32;

    spectrogram(double sample_rate, sample_format format);

    //! Take samples until `full`. Returns how many were taken.
    std::size_t push(const void* samples, std::size_t count);
    bool full() const { return frames() - d_first_new_frame == lags_per_survey * frames_per_lag; }
    //! Keep the last 2 ms, for whatever straddles two surveys, and make room for the next.
    void advance();
    void reset();

    const double sample_rate;
    const int lag;
    const int bins;
    const int groups;
    const double bin_hz;
    const double frame_s;

    int frames() const { return d_lags * frames_per_lag; }
    int first_new_frame() const { return d_first_new_frame; }
    int tiles() const { return frames() / frames_per_tile; }
    //! Frames for which `coherence` is known.
    int coherent_frames() const { return std::max(0, frames() - frames_per_lag); }
    int sample_count() const { return d_sample_count; }

    double offset_hz(double bin) const { return (bin - bins / 2) * bin_hz; }
    //! The time of a frame's middle, or of a sample, since the last reset.
    double time_of_frame(double frame) const { return time_of_sample(middle_sample(frame)); }
    double time_of_sample(double sample) const { return (d_dropped + sample) / sample_rate; }
    double middle_sample(double frame) const { return frame * lag / frames_per_lag + bins / 2; }

    const cf32* samples() const { return d_samples.data(); }
    //! Rows follow each other without padding, and reading a few rows past the end is safe.
    const level* levels(int frame) const { return &d_levels[frame * bins]; }
    //! Mean power of eight frames.
    const float* tile(int index) const { return &d_tiles[index * bins]; }
    //! For each group of bins, the correlation coefficient of a frame with the one a lag later,
    //! or half a lag later for 30 kHz.
    const cf32* coherence(spacing carriers, int frame) const
    {
        return &d_coherence[carriers == khz30][frame * groups];
    }

private:
    void transform_next_lag();

    const sample_format d_format;
    batch_fft d_fft;
    volk::vector<float> d_taper;
    volk::vector<cf32> d_spectra[2];
    volk::vector<float> d_group_power[2];
    volk::vector<float> d_power;
    //! The halves of an odd lag differ by a sample. This takes that out of half a lag's coherence.
    volk::vector<cf32> d_odd_sample_turns;

    volk::vector<cf32> d_samples;
    volk::vector<level> d_levels;
    volk::vector<float> d_tiles;
    volk::vector<cf32> d_coherence[2];
    int d_sample_count = 0;
    int d_lags = 0;
    int d_first_new_frame = 0;
    std::uint64_t d_dropped = 0;
};

} // namespace gr::drodetect
