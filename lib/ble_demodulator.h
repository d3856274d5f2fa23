#pragma once

#include "ble_starts.h"
#include "frame_filter.h"

#include <optional>

namespace gr::drodetect
{

//! Bluetooth Low Energy legacy advertisements: GFSK at 1 Mb/s (Core Specification, volume 6).
class ble_demodulator
{
public:
    static constexpr int overhead_size = 8; //!< Bytes of preamble, access address and CRC.

    ble_demodulator(const iq_history& history, const frame_filter& filter);

    //! The PDU that starts at this place, if it is whole and wanted.
    std::optional<demodulated> demodulate(ble_starts::start start);
    void reset();

private:
    bool find_access_address(ble_starts::start start);

    const frame_filter& d_filter;
    resampler d_input;
    std::vector<cf32> d_changes;
    std::vector<float> d_sizes;
    ble_starts::start d_searched{long_ago, 0}; //!< Where the last search ended.
    double d_last_packet = long_ago;

    // Of the present packet.
    double d_address = 0; //!< The history's sample at which the access address starts.
    double d_offset_hz = 0;
};

} // namespace gr::drodetect
