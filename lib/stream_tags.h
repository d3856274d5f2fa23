#pragma once

#include <gnuradio/drodetect/iq_analysis.h>
#include <gnuradio/tags.h>

#include <algorithm>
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

//! Tell an analysis what a tag says. An `origin` tag's value goes to `latest_origin`.
inline void follow(const gr::tag_t& tag, iq_analysis& analysis, pmt::pmt_t& latest_origin)
{
    if (pmt::eq(tag.key, time))
        analysis.anchor(to_seconds(tag.value));
    else if (pmt::eq(tag.key, frequency))
        analysis.tune(pmt::to_double(tag.value));
    else if (pmt::eq(tag.key, gap) || pmt::eq(tag.key, end))
        analysis.interrupt();
    else if (pmt::eq(tag.key, origin))
        latest_origin = tag.value;
}

} // namespace gr::drodetect::tags
