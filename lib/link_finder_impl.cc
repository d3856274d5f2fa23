#include "iq_sink.h"

#include <gnuradio/drodetect/link_finder.h>
#include <gnuradio/drodetect/surveyor.h>
#include <gnuradio/io_signature.h>

namespace gr::drodetect
{
namespace
{

const pmt::pmt_t surveys_port = pmt::intern("surveys");
const pmt::pmt_t bursts_port = pmt::intern("bursts");

class link_finder_impl : public link_finder, public iq_sink<surveyor>
{
public:
    explicit link_finder_impl(std::unique_ptr<surveyor> analysis)
        : gr::block("link_finder", gr::io_signature::make(1, 1, bytes_per_sample(analysis->format)),
                    gr::io_signature::make(0, 0, 0)),
          iq_sink(std::move(analysis))
    {
        message_port_register_out(surveys_port);
        message_port_register_out(bursts_port);
    }

private:
    void publish(surveyor& analysis) override
    {
        for (const survey& result : analysis.take()) {
            for (const droneid_burst& burst : result.droneid_bursts) {
                const observation& seen = result.observations[burst.observation];
                send(bursts_port, pmt::init_c32vector(burst.samples.size(), burst.samples),
                     {{"time_s", pmt::from_double(seen.start_s)},
                      {"sample_rate_hz", pmt::from_double(result.sample_rate_hz)},
                      {"center_hz", pmt::from_double(result.center_hz)},
                      {"offset_hz", pmt::from_double(seen.offset_hz)},
                      {"strength_dbfs", pmt::from_double(seen.strength_dbfs)},
                      {"mirrored", pmt::from_bool(burst.mirrored)}});
            }
            const std::vector<double> values = result.values();
            send(surveys_port, pmt::init_f64vector(values.size(), values));
        }
    }
};

} // namespace

link_finder::sptr link_finder::make(double sample_rate, const std::string& sample_format,
                                    double center_hz, double psd_window_s, int psd_fft_size,
                                    int psd_hop, int psd_bins)
{
    return gnuradio::make_block_sptr<link_finder_impl>(surveyor::make(
        sample_rate, sample_format, center_hz, psd_window_s, psd_fft_size, psd_hop, psd_bins));
}

} // namespace gr::drodetect
