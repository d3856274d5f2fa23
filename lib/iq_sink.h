#pragma once

#include "stream_tags.h"

#include <gnuradio/block.h>
#include <gnuradio/block_detail.h>
#include <gnuradio/buffer_reader.h>

namespace gr::drodetect
{

/*!
 * \brief A block that feeds its stream, and the stream's tags, to a `surveyor` or the like.
 *
 * The last samples of a finite stream are analysed while messages can still be published.
 */
template <class Analysis> class iq_sink : virtual public gr::block
{
public:
    explicit iq_sink(std::unique_ptr<Analysis> analysis) : d_analysis(std::move(analysis))
    {
        // As in averaged_psd: the declared rate sizes the input buffer, and so the length of a
        // call.
        set_relative_rate(1, 512 * 1024 / bytes_per_sample(d_analysis->format));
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
                d_analysis->push(samples +
                                     (position - first) * bytes_per_sample(d_analysis->format),
                                 stop - position);
            position = std::max(position, stop);
        };
        get_tags_in_range(d_tags, 0, position, end);
        std::stable_sort(d_tags.begin(), d_tags.end(), gr::tag_t::offset_compare);
        for (const gr::tag_t& tag : d_tags) {
            push_until(tag.offset + pmt::eq(tag.key, tags::end));
            tags::follow(tag, *d_analysis, d_origin);
        }
        push_until(end);

        const bool finished = available[0] == d_seen;
        if (finished)
            d_analysis->interrupt();
        publish(*d_analysis);
        d_seen = finished ? 0 : 1;
        consume_each(available[0] - d_seen);
        return 0;
    }

protected:
    //! Publish a PDU, with the stream's `origin` tag among its keys.
    void send(const pmt::pmt_t& port, const pmt::pmt_t& vector,
              std::initializer_list<std::pair<const char*, pmt::pmt_t>> values = {})
    {
        pmt::pmt_t keys = pmt::dict_add(pmt::make_dict(), tags::origin, d_origin);
        for (const auto& [key, value] : values)
            keys = pmt::dict_add(keys, pmt::intern(key), value);
        message_port_pub(port, pmt::cons(keys, vector));
    }

private:
    //! Take the results so far, and send them.
    virtual void publish(Analysis& analysis) = 0;

    const std::unique_ptr<Analysis> d_analysis;
    pmt::pmt_t d_origin = pmt::intern("live");
    std::vector<gr::tag_t> d_tags;
    int d_seen = 0; //!< Samples that were analysed but not yet consumed.
};

} // namespace gr::drodetect
