#pragma once

#include <gnuradio/block.h>
#include <gnuradio/drodetect/api.h>

#include <string>

namespace gr::drodetect
{

/*!
 * \brief Finds the waveforms of drone links in IQ, and publishes a survey every 24 ms.
 *
 * Each message on `surveys` is a PDU of doubles, laid out as `survey::values` says. The block
 * follows the tags `rx_time`, `rx_freq` and `gap`, and surveys the last samples of a finite stream.
 * Each message on `bursts` is a PDU with the IQ of one DJI DroneID burst, for `droneid_decoder`.
 * The keys of both hold the stream's `origin` tag.
 */
class DRODETECT_API link_finder : virtual public gr::block
{
public:
    using sptr = std::shared_ptr<link_finder>;

    /*!
     * \param sample_format "cf32", or "ci8" for pairs of signed bytes.
     * \param center_hz The tuning until a tag names it; 0 for unknown.
     * \param psd_window_s If positive, the surveys also carry what `averaged_psd` would give.
     */
    static sptr make(double sample_rate, const std::string& sample_format = "cf32",
                     double center_hz = 0, double psd_window_s = 0, int psd_fft_size = 4096,
                     int psd_hop = 2048, int psd_bins = 256);
};

} // namespace gr::drodetect
