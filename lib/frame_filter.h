#pragma once

#include <gnuradio/drodetect/frame_receiver.h>

#include <algorithm>

namespace gr::drodetect
{

//! A frame as a demodulator finds it.
struct demodulated {
    double first_sample;
    double offset_hz;
    double power;
    bytes data;
};

//! Tells frames that may be a drone's from other people's, as early as it can be told.
struct frame_filter {
    std::vector<bytes> markers;

    //! By an 802.11 frame's length: a broadcast has a header, a marker and a checksum.
    bool wants_length(int size) const { return size >= (markers.empty() ? 5 : 36); }

    //! By an 802.11 frame's first byte: a beacon, a probe response or an action frame.
    bool wants_type(std::uint8_t control) const
    {
        return markers.empty() || control == 0x80 || control == 0x50 || control == 0xD0;
    }

    bool wants(const bytes& data) const
    {
        return markers.empty() || std::any_of(markers.begin(), markers.end(), [&](auto& marker) {
                   return std::search(data.begin(), data.end(), marker.begin(), marker.end()) !=
                          data.end();
               });
    }
};

//! A CRC over bytes sent low bit first. `polynomial` is reflected.
inline std::uint32_t reflected_crc(const bytes& data, std::uint32_t polynomial, std::uint32_t crc)
{
    for (const std::uint8_t byte : data) {
        crc ^= byte;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? polynomial : 0);
    }
    return crc;
}

//! Whether an 802.11 frame ends in a good checksum, which is removed.
inline bool strip_fcs(bytes& data)
{
    constexpr std::uint32_t residue = 0xDEBB20E3;
    const bool good = reflected_crc(data, 0xEDB88320, 0xFFFFFFFF) == residue;
    data.resize(data.size() - 4);
    return good;
}

} // namespace gr::drodetect
