#pragma once

#include <gnuradio/drodetect/sample_format.h>
#include <gnuradio/drodetect/survey.h>

#include <memory>

namespace gr::drodetect
{

//! The settings of `welch`. A window of no length means no PSD.
struct psd_settings {
    int fft_size = 4096;
    int hop = 2048;
    int bins = 256;
    double window_s = 0;
};

/*!
 * \brief Turns IQ into surveys, however the stream is cut into calls.
 *
 * The work for each survey is bounded whatever is on the air.
 */
class DRODETECT_API surveyor
{
public:
    surveyor(double sample_rate, sample_format format, double center_hz = 0,
             const psd_settings& psd = {});
    ~surveyor();

    void push(const void* samples, std::size_t count);

    //! The next sample does not follow on from the last: survey what has arrived, and start afresh.
    void interrupt();
    //! The tuning from the next sample on.
    void tune(double center_hz);
    //! The time of the next sample. A jump of more than a millisecond interrupts.
    void anchor(double time_s);

    //! Hand over the surveys finished so far.
    std::vector<survey> take();

    sample_format format() const;

private:
    struct state;
    std::unique_ptr<state> d_state;
};

} // namespace gr::drodetect
