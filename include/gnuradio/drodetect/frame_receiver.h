#pragma once

#include <gnuradio/drodetect/api.h>
#include <gnuradio/drodetect/sample_format.h>

#include <cstdint>
#include <memory>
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
 * \brief Demodulates the frames that can carry Remote ID, however the stream is cut into calls.
 *
 * These are 802.11 at 6 Mb/s OFDM and 1 or 2 Mb/s DSSS, anywhere in the view, and Bluetooth
 * legacy advertisements.
 */
class DRODETECT_API frame_receiver
{
public:
    /*!
     * \param markers A frame is kept if it is a broadcast that contains one of these. With none,
     * every frame is kept, which serves to check the demodulators.
     */
    frame_receiver(double sample_rate, sample_format format, double center_hz,
                   std::vector<bytes> markers);
    ~frame_receiver();

    void push(const void* samples, std::size_t count);

    //! The next sample does not follow on from the last: search what has arrived, and start afresh.
    void interrupt();
    //! The tuning from the next sample on.
    void tune(double center_hz);
    //! The time of the next sample. A jump of more than a millisecond interrupts.
    void anchor(double time_s);

    //! Hand over the frames found so far, earliest first.
    std::vector<frame> take();

    sample_format format() const;

private:
    struct state;
    std::unique_ptr<state> d_state;
};

} // namespace gr::drodetect
