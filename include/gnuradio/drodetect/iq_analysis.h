#pragma once

#include <gnuradio/drodetect/api.h>
#include <gnuradio/drodetect/sample_format.h>

#include <cmath>
#include <memory>

namespace gr::drodetect
{

//! Takes a stream of IQ with its times and tunings. How it is cut into calls changes no result.
class DRODETECT_API iq_analysis
{
public:
    virtual ~iq_analysis() = default;

    virtual void push(const void* samples, std::size_t count) = 0;

    //! The next sample does not follow on from the last: finish what has arrived, and start afresh.
    virtual void interrupt() = 0;

    //! The tuning from the next sample on.
    virtual void tune(double center_hz)
    {
        if (center_hz != d_center_hz)
            interrupt();
        d_center_hz = center_hz;
    }

    //! The time of the next sample. A step of up to a millisecond only corrects the clock's drift.
    virtual void anchor(double time_s)
    {
        const double jump_s = time_s - now_s();
        if (std::abs(jump_s) > 1e-3)
            interrupt();
        d_origin_s += jump_s;
    }

    const sample_format format;

protected:
    iq_analysis(const std::string& format_name, double center_hz)
        : format(parse_sample_format(format_name)), d_center_hz(center_hz)
    {
    }

    //! When the next sample is due.
    virtual double now_s() const = 0;

    double d_center_hz;    //!< 0 when unknown.
    double d_origin_s = 0; //!< The time from which `now_s` counts samples.
};

} // namespace gr::drodetect
