#include "stream_tags.h"

#include <gnuradio/block_detail.h>
#include <gnuradio/buffer_reader.h>
#include <gnuradio/drodetect/link_finder.h>
#include <gnuradio/drodetect/surveyor.h>
#include <gnuradio/io_signature.h>

namespace gr::drodetect
{
namespace
{

const pmt::pmt_t surveys_port = pmt::intern("surveys");
// As in averaged_psd: the declared rate sizes the input buffer, and so the length of a call.
constexpr std::uint64_t input_bytes_per_call = 512 * 1024;

class link_finder_impl : public link_finder
{
public:
    link_finder_impl(double sample_rate, sample_format format, double center_hz,
                     const psd_settings& psd)
        : gr::block("link_finder", gr::io_signature::make(1, 1, bytes_per_sample(format)),
                    gr::io_signature::make(0, 0, 0)),
          d_surveyor(sample_rate, format, center_hz, psd)
    {
        message_port_register_out(surveys_port);
        set_relative_rate(1, input_bytes_per_call / bytes_per_sample(format));
    }

    // The buffers exist by now, and a sink is not called with less input than its rate implies.
    bool start() override
    {
        set_relative_rate(1, 1);
        return true;
    }

    // A message published in stop() may be lost, and stock sources do not tag their end. So the
    // last sample stays unconsumed until the source is done, which earns one more call to finish
    // in.
    void forecast(int, gr_vector_int& required) override
    {
        required[0] = detail()->input(0)->done() ? 1 : 1 + d_seen;
    }

    int general_work(int, gr_vector_int& available, gr_vector_const_void_star& inputs,
                     gr_vector_void_star&) override
    {
        const auto* samples = static_cast<const char*>(inputs[0]);
        const std::uint64_t first = nitems_read(0), end = first + available[0];
        std::uint64_t position = first + d_seen;
        const auto push_until = [&](std::uint64_t stop) {
            if (stop > position)
                d_surveyor.push(samples +
                                    (position - first) * bytes_per_sample(d_surveyor.format()),
                                stop - position);
            position = std::max(position, stop);
        };
        get_tags_in_range(d_tags, 0, position, end);
        std::stable_sort(d_tags.begin(), d_tags.end(), gr::tag_t::offset_compare);
        for (const gr::tag_t& tag : d_tags) {
            push_until(tag.offset + pmt::eq(tag.key, tags::end));
            follow(tag);
        }
        push_until(end);

        const bool finished = available[0] == d_seen;
        if (finished)
            d_surveyor.interrupt();
        for (const survey& result : d_surveyor.take()) {
            const std::vector<double> values = result.values();
            message_port_pub(surveys_port, pmt::cons(pmt::make_dict(),
                                                     pmt::init_f64vector(values.size(), values)));
        }
        d_seen = finished ? 0 : 1;
        consume_each(available[0] - d_seen);
        return 0;
    }

private:
    void follow(const gr::tag_t& tag)
    {
        if (pmt::eq(tag.key, tags::time))
            d_surveyor.anchor(tags::to_seconds(tag.value));
        else if (pmt::eq(tag.key, tags::frequency))
            d_surveyor.tune(pmt::to_double(tag.value));
        else if (pmt::eq(tag.key, tags::gap) || pmt::eq(tag.key, tags::end))
            d_surveyor.interrupt();
    }

    surveyor d_surveyor;
    std::vector<gr::tag_t> d_tags;
    int d_seen = 0; //!< Samples that were surveyed but not yet consumed.
};

} // namespace

link_finder::sptr link_finder::make(double sample_rate, const std::string& sample_format,
                                    double center_hz, double psd_window_s, int psd_fft_size,
                                    int psd_hop, int psd_bins)
{
    return gnuradio::make_block_sptr<link_finder_impl>(
        sample_rate, parse_sample_format(sample_format), center_hz,
        psd_settings{psd_fft_size, psd_hop, psd_bins, psd_window_s});
}

} // namespace gr::drodetect
