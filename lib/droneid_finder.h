#pragma once

#include "symbol_fft.h"

#include <gnuradio/drodetect/survey.h>

#include <optional>

namespace gr::drodetect
{

/*!
 * \brief Finds DJI DroneID by its two Zadoff-Chu symbols, at any offset and tuning error.
 *
 * Root 600 of 601 is a linear sweep, and so a straight line in the spectrogram, which costs little
 * to look for everywhere. Matched filters for both roots then confirm each line.
 */
class droneid_finder
{
public:
    explicit droneid_finder(const spectrogram& view);
    void find(bool last, survey& result);
    void reset() { d_latest_s = -1; }

private:
    //! The middle of a symbol. `sense` is -1 where I and Q are swapped.
    struct place {
        double frame;
        double offset_hz;
        int sense;
    };
    struct sweep {
        place middle;
        int contrast;
    };

    struct burst {
        place middle; //!< Of its first reference.
        double significance;
        double power;
    };

    std::vector<sweep> find_sweeps(int first_frame, int end_frame);
    std::optional<burst> confirm(place middle);
    void report(const burst& found, survey& result);
    double match(const place& middle, const std::vector<cf32>& reference);

    const spectrogram& d_view;
    symbol_fft d_symbol_fft;
    batch_fft d_delay_fft;
    volk::vector<cf32> d_spectrum;
    std::vector<cf32> d_first_reference;
    std::vector<cf32> d_second_reference;
    std::vector<level> d_line_sums;
    double d_band_power = 0; //!< Of the symbol that was last matched.
    double d_latest_s = -1;
};

} // namespace gr::drodetect
