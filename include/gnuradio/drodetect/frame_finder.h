#pragma once

#include <gnuradio/block.h>
#include <gnuradio/drodetect/frame_receiver.h>

namespace gr::drodetect
{

/*!
 * \brief Publishes what `frame_receiver` finds in a stream.
 *
 * Each message on `frames` is a PDU of the frame's bytes, with the keys `bluetooth`, `time_s`,
 * `frequency_hz`, `strength_dbfs` and `origin`. The block follows the same tags as `link_finder`.
 */
class DRODETECT_API frame_finder : virtual public gr::block
{
public:
    using sptr = std::shared_ptr<frame_finder>;

    static sptr make(double sample_rate, const std::string& sample_format, double center_hz,
                     const std::vector<bytes>& markers);
};

} // namespace gr::drodetect
