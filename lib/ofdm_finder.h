#pragma once

#include "ofdm_signal.h"

namespace gr::drodetect
{

/*!
 * \brief Finds wide OFDM of one spacing by its cyclic prefix, and measures its width and gaps.
 *
 * Each half millisecond, a slice, is tested in each 5 and 9 MHz of the view. Wi-Fi has no
 * correlation at this lag, and a carrier has it all the time rather than once a symbol. A slice
 * starts every seven symbols, so those of 30 kHz overlap and no short burst falls between two.
 */
class ofdm_finder
{
public:
    explicit ofdm_finder(const spectrogram& view, spacing carriers = khz15);
    void find(survey& result);
    //! Those of the last survey.
    const std::vector<ofdm_signal>& signals() const { return d_signals; }

private:
    //! The best symbol timing of one slice in one window of groups.
    struct prefix {
        float significance = 0;
        int phase = 0;
        cf32 sum;
    };
    struct emitter {
        observation seen;
        std::vector<int> slices;
        int window;
    };
    struct band {
        int low, high; //!< The first, and one past the last.
    };

    int frame_of(int slice, int phase, int symbol) const;
    void fold(int slice);
    void test_slice(int slice);
    const prefix& prefix_at(int slice, int window) const
    {
        return d_prefixes[slice * d_windows.size() + window];
    }
    cf32* combs(int slice, int phase);
    band coherent_groups(const emitter& source);
    std::vector<float> mean_levels(const emitter& source, band groups);
    band sharpen(band groups, const std::vector<float>& levels) const;
    int count_gaps(const emitter& source, band bins, float on_air_level) const;
    ofdm_signal timed(const emitter& source) const;
    bool is_ghost_of(const emitter& weak, const emitter& strong) const;

    const spectrogram& d_view;
    const spacing d_spacing;
    const int d_step_frames; //!< From one slice to the next.
    std::vector<int> d_comb_offsets;
    std::vector<band> d_windows; //!< Of groups.
    std::vector<cf32> d_lag_corrections;
    std::vector<cf32> d_combs;
    std::vector<prefix> d_prefixes;
    std::vector<float> d_powers, d_peaks;
    std::vector<ofdm_signal> d_signals;
    int d_slices = 0;
};

} // namespace gr::drodetect
