#pragma once

#include <gnuradio/block.h>
#include <gnuradio/drodetect/api.h>

#include <string>

namespace gr::drodetect
{

/*!
 * \brief One power spectral density per window of IQ: `bins` floats, in dB, lowest frequency first.
 *
 * The defaults are the Drodetect paper's. Each vector is tagged with its start (`rx_time`), its end
 * (`end_s`) and, once the input has named it, its tuning (`rx_freq`). A window never spans a retune
 * or a jump in time of more than its own length: it starts again there.
 */
class DRODETECT_API averaged_psd : virtual public gr::block
{
public:
    using sptr = std::shared_ptr<averaged_psd>;

    //! \param sample_format "cf32", or "ci8" for pairs of signed bytes.
    static sptr make(double sample_rate, int fft_size = 4096, int hop = 2048, int bins = 256,
                     double window_s = 2.0, const std::string& sample_format = "cf32");
};

} // namespace gr::drodetect
