#pragma once

#include <pmt/pmt.h>

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace gr::drodetect::tags
{

inline const pmt::pmt_t time = pmt::intern("rx_time");
inline const pmt::pmt_t frequency = pmt::intern("rx_freq");
inline const pmt::pmt_t gap = pmt::intern("gap");
inline const pmt::pmt_t origin = pmt::intern("origin");
inline const pmt::pmt_t end = pmt::intern("end");
inline const pmt::pmt_t end_time = pmt::intern("end_s");

//! An rx_time value is a tuple of whole and fractional seconds.
inline double to_seconds(const pmt::pmt_t& value)
{
    return pmt::to_uint64(pmt::tuple_ref(value, 0)) + pmt::to_double(pmt::tuple_ref(value, 1));
}

inline pmt::pmt_t from_seconds(double seconds)
{
    const double whole = std::max(0.0, std::floor(seconds));
    return pmt::make_tuple(pmt::from_uint64(static_cast<std::uint64_t>(whole)),
                           pmt::from_double(seconds - whole));
}

} // namespace gr::drodetect::tags
