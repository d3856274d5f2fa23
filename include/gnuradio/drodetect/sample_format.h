#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>

namespace gr::drodetect
{

//! How IQ travels: complex floats, or a HackRF's pairs of signed bytes with full scale 128.
enum class sample_format { cf32, ci8 };

inline sample_format parse_sample_format(const std::string& name)
{
    if (name == "cf32")
        return sample_format::cf32;
    if (name == "ci8")
        return sample_format::ci8;
    throw std::invalid_argument("sample_format must be cf32 or ci8, not '" + name + "'");
}

inline double checked_rate(double sample_rate)
{
    if (!(sample_rate >= 1e6 && sample_rate <= 250e6))
        throw std::invalid_argument("sample_rate must be from 1 to 250 MS/s");
    return sample_rate;
}

constexpr std::size_t bytes_per_sample(sample_format format)
{
    return format == sample_format::ci8 ? 2 : 8;
}

} // namespace gr::drodetect
