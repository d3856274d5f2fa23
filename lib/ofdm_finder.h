#pragma once

#include "spectrogram.h"

#include <gnuradio/drodetect/survey.h>

namespace gr::drodetect
{

/*!
 * \brief Finds wide OFDM with 15 kHz carriers by its cyclic prefix, and measures its width and
 * gaps.
 *
 * Each half millisecond, a slice, is tested in each 5 and 9 MHz of the view. Wi-Fi has no
 * correlation at this lag, and a carrier has it all the time rather than once a symbol.
 */
class ofdm_finder
{
public:
    explicit ofdm_finder(const spectrogram& view);
    void find(survey& result);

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

    void test_slice(int slice);
    const prefix& prefix_at(int slice, int window) const
    {
        return d_prefixes[slice * d_windows.size() + window];
    }
    cf32* combs(int slice, int phase);
    band coherent_groups(const emitter& source);
    std::vector<float> mean_levels(const emitter& source, band groups);
    band sharpen(band groups, const std::vector<float>& levels) const;
    int count_gaps(const emitter& source, band bins) const;
    bool is_ghost_of(const emitter& weak, const emitter& strong) const;

    const spectrogram& d_view;
    std::vector<band> d_windows; //!< Of groups.
    std::vector<cf32> d_lag_corrections;
    std::vector<cf32> d_combs;
    std::vector<prefix> d_prefixes;
    int d_slices = 0;
};

} // namespace gr::drodetect
