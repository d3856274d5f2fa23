#pragma once

#include "frame_filter.h"
#include "iq_history.h"
#include "viterbi.h"

#include <optional>

namespace gr::drodetect
{

/*!
 * \brief 802.11a/g at 6 Mb/s (IEEE 802.11, clause 17).
 *
 * It works at a multiple of 20 MS/s that holds the whole view, so the FFT also picks the channel.
 */
class ofdm_demodulator
{
public:
    static constexpr int carriers = 53; //!< With the empty one in the middle.

    ofdm_demodulator(const iq_history& history, const frame_filter& filter);

    //! The frame whose preamble starts near `start`, if it is whole and wanted.
    std::optional<demodulated> demodulate(sample_index start);
    void reset() { d_busy_until = long_ago; }
    //! Whether the last start held a preamble, at whatever rate its frame went on.
    bool found_preamble() const { return d_found_preamble; }

private:
    using spectrum = std::array<cf32, carriers>;

    bool synchronise(sample_index start);
    void estimate_channel(const cf32* training);
    void transform(const cf32* samples, int place);
    spectrum read_carriers(const cf32* samples, int place);
    void decode_symbols(int bits);
    void equalise(const spectrum& received, float* soft);

    const frame_filter& d_filter;
    const int d_size; //!< Of the FFT.
    resampler d_input;
    batch_fft d_fft;
    volk::vector<cf32> d_bins;
    std::vector<cf32> d_steps;
    viterbi d_code;
    double d_busy_until = long_ago;
    bool d_found_preamble = false;

    // Of the present frame.
    double d_training = 0; //!< The history's sample at which the first FFT window starts.
    double d_turns = 0;    //!< The frequency offset a sample, less `d_shift`.
    int d_shift = 0;       //!< The channel's centre, in bins.
    int d_symbols = 0;
    float d_drift = 0;
    spectrum d_channel;
    std::array<float, carriers> d_noise;
};

} // namespace gr::drodetect
