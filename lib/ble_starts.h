#pragma once

#include "iq_history.h"

#include <array>

namespace gr::drodetect
{

struct advertising_channel {
    int number;
    double center_hz;
};
constexpr advertising_channel advertising_channels[] = {{37, 2402e6}, {38, 2426e6}, {39, 2480e6}};

/*!
 * \brief Finds where Bluetooth advertisements may start, from one short spectrum in 64 us.
 *
 * A channel must stand above its flanks and above what it held just before, for three spectra.
 */
class ble_starts
{
public:
    //! The packet starts within `span_s` after `earliest`.
    struct start {
        sample_index earliest;
        double offset_hz;
    };
    static constexpr double span_s = 256e-6;

    explicit ble_starts(const iq_history& history);

    //! Looks at the advertising channels, or everywhere if `center_hz` is 0.
    std::vector<start> find(sample_index first, sample_index end, double center_hz);

private:
    static constexpr int run = 3;

    static int slot(sample_index probe) { return (probe + 4 * run) % (2 * run); }
    void take_spectrum(sample_index probe);
    float new_power(sample_index probe, int bin, bool is_known_channel) const;
    float power(sample_index last_probe, int low_bin, int high_bin) const;

    const iq_history& d_history;
    const int d_bins;
    const double d_bin_hz;
    const int d_interval;
    const int d_reach, d_flank; //!< From a channel's centre, in bins.
    batch_fft d_fft;
    volk::vector<cf32> d_spectrum;
    std::vector<float> d_taper;
    //! Of the latest spectra, and of the runs that end with each.
    std::array<std::vector<float>, 2 * run> d_powers, d_runs;
};

} // namespace gr::drodetect
