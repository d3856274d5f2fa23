#pragma once

#include <gnuradio/drodetect/iq_analysis.h>
#include <gnuradio/drodetect/survey.h>

namespace gr::drodetect
{

//! Turns IQ into surveys. The work for each is bounded, whatever is on the air.
class DRODETECT_API surveyor : public iq_analysis
{
public:
    //! The parameters are those of `link_finder`.
    static std::unique_ptr<surveyor> make(double sample_rate, const std::string& sample_format,
                                          double center_hz, double psd_window_s, int psd_fft_size,
                                          int psd_hop, int psd_bins);

    //! Hand over the surveys finished so far.
    virtual std::vector<survey> take() = 0;

protected:
    using iq_analysis::iq_analysis;
};

} // namespace gr::drodetect
