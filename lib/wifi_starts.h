#pragma once

#include "iq_history.h"

namespace gr::drodetect
{

/*!
 * \brief Finds where 802.11 frames may start. This is the only work done on every sample.
 *
 * An OFDM frame opens with 8 us that repeat every 0.8 us. A DSSS frame is found by its rise in
 * power alone. Neither test depends on where the channel lies in the view.
 */
class wifi_starts
{
public:
    explicit wifi_starts(const iq_history& history);

    //! Search from `first` to `end`, and replace the two lists.
    void find(sample_index first, sample_index end);

    std::vector<sample_index> ofdm; //!< Each within 2.4 us of its frame's start.
    std::vector<sample_index> dsss;

private:
    bool is_wide(sample_index first, cf32 repeat);

    const iq_history& d_history;
    const int d_lag;
    const int d_block; //!< About 3.2 us.
    volk::vector<cf32> d_samples;
    std::vector<cf32> d_repeats;
    std::vector<float> d_powers, d_likeness, d_rises;
};

} // namespace gr::drodetect
