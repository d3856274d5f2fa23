#pragma once

#include <gnuradio/drodetect/iq_analysis.h>

#include <cstdint>
#include <vector>

namespace gr::drodetect
{

using bytes = std::vector<std::uint8_t>;

//! An 802.11 frame or a Bluetooth advertising PDU whose checksum was good, without the checksum.
struct frame {
    bool is_bluetooth;
    double time_s;
    double frequency_hz; //!< 0 when the tuning is unknown.
    double strength_dbfs;
    bytes data;
};

/*!
 * \brief Demodulates the frames that can carry Remote ID.
 *
 * These are 802.11 at 6 Mb/s OFDM and 1 or 2 Mb/s DSSS, anywhere in the view, and Bluetooth
 * legacy advertisements.
 */
class DRODETECT_API frame_receiver : public iq_analysis
{
public:
    /*!
     * \param markers A frame is kept if it is a broadcast that contains one of these. With none,
     * every frame is kept, which serves to check the demodulators.
     */
    static std::unique_ptr<frame_receiver> make(double sample_rate,
                                                const std::string& sample_format, double center_hz,
                                                std::vector<bytes> markers);

    //! Hand over the frames found so far, earliest first.
    virtual std::vector<frame> take() = 0;

protected:
    using iq_analysis::iq_analysis;
};

} // namespace gr::drodetect
