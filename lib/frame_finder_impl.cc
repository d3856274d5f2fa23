#include "iq_sink.h"

#include <gnuradio/drodetect/frame_finder.h>
#include <gnuradio/io_signature.h>

namespace gr::drodetect
{
namespace
{

const pmt::pmt_t frames_port = pmt::intern("frames");

class frame_finder_impl : public frame_finder, public iq_sink<frame_receiver>
{
public:
    explicit frame_finder_impl(std::unique_ptr<frame_receiver> receiver)
        : gr::block("frame_finder",
                    gr::io_signature::make(1, 1, bytes_per_sample(receiver->format)),
                    gr::io_signature::make(0, 0, 0)),
          iq_sink(std::move(receiver))
    {
        message_port_register_out(frames_port);
    }

private:
    void publish(frame_receiver& receiver) override
    {
        for (const frame& found : receiver.take())
            send(frames_port, pmt::init_u8vector(found.data.size(), found.data),
                 {{"bluetooth", pmt::from_bool(found.is_bluetooth)},
                  {"time_s", pmt::from_double(found.time_s)},
                  {"frequency_hz", pmt::from_double(found.frequency_hz)},
                  {"strength_dbfs", pmt::from_double(found.strength_dbfs)}});
    }
};

} // namespace

frame_finder::sptr frame_finder::make(double sample_rate, const std::string& sample_format,
                                      double center_hz, const std::vector<bytes>& markers)
{
    return gnuradio::make_block_sptr<frame_finder_impl>(
        frame_receiver::make(sample_rate, sample_format, center_hz, markers));
}

} // namespace gr::drodetect
