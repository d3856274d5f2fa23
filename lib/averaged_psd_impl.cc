#include "stream_tags.h"

#include <gnuradio/drodetect/averaged_psd.h>
#include <gnuradio/drodetect/welch.h>
#include <gnuradio/io_signature.h>

#include <optional>

namespace gr::drodetect
{
namespace
{

// The scheduler sizes the input buffer from the declared rate. The true rate would ask for hundreds
// of megabytes; this gives calls long enough to amortise its overhead, in a buffer that stays
// cached.
constexpr std::uint64_t input_bytes_per_call = 512 * 1024;

class averaged_psd_impl : public averaged_psd
{
public:
    averaged_psd_impl(double sample_rate, int fft_size, int hop, int bins, double window_s,
                      sample_format format)
        : gr::block("averaged_psd", gr::io_signature::make(1, 1, bytes_per_sample(format)),
                    gr::io_signature::make(1, 1, std::max(bins, 1) * sizeof(float))),
          d_welch(sample_rate, fft_size, hop, bins, window_s, format), d_sample_rate(sample_rate),
          d_window_s(window_s)
    {
        set_relative_rate(1, input_bytes_per_call / bytes_per_sample(format));
        set_tag_propagation_policy(TPP_DONT);
    }

    void forecast(int, gr_vector_int& required) override { required[0] = 1; }

    int general_work(int room, gr_vector_int& available, gr_vector_const_void_star& inputs,
                     gr_vector_void_star& outputs) override
    {
        const auto* samples = static_cast<const char*>(inputs[0]);
        const std::uint64_t first = nitems_read(0), end = first + available[0];
        get_tags_in_range(d_tags, 0, first, end);
        std::stable_sort(d_tags.begin(), d_tags.end(), gr::tag_t::offset_compare);

        auto tag = d_tags.cbegin();
        std::uint64_t position = first;
        int produced = 0;
        while (position < end && produced < room) {
            for (; tag != d_tags.cend() && tag->offset == position; ++tag)
                follow(*tag);
            if (d_welch.empty())
                d_start_s = time_at(position);
            position +=
                d_welch.push(samples + (position - first) * bytes_per_sample(d_welch.format()),
                             (tag == d_tags.cend() ? end : tag->offset) - position);
            if (d_welch.complete()) {
                d_welch.take(static_cast<float*>(outputs[0]) + produced * d_welch.bins());
                describe(nitems_written(0) + produced++, time_at(position));
            }
        }
        consume_each(position - first);
        return produced;
    }

private:
    double time_at(std::uint64_t position) const
    {
        return d_anchor_s + (position - d_anchor_position) / d_sample_rate;
    }

    void follow(const gr::tag_t& tag)
    {
        if (pmt::eq(tag.key, tags::time)) {
            const double anchor_s = tags::to_seconds(tag.value);
            if (std::abs(anchor_s - time_at(tag.offset)) > d_window_s)
                d_welch.reset();
            d_anchor_s = anchor_s;
            d_anchor_position = tag.offset;
        } else if (pmt::eq(tag.key, tags::frequency) && pmt::to_double(tag.value) != d_center_hz) {
            d_center_hz = pmt::to_double(tag.value);
            d_welch.reset();
        } else if (pmt::eq(tag.key, tags::origin)) {
            d_origin = tag.value;
        }
    }

    void describe(std::uint64_t vector, double end_s)
    {
        add_item_tag(0, vector, tags::time, tags::from_seconds(d_start_s));
        add_item_tag(0, vector, tags::end_time, pmt::from_double(end_s));
        if (d_center_hz)
            add_item_tag(0, vector, tags::frequency, pmt::from_double(*d_center_hz));
        if (d_origin)
            add_item_tag(0, vector, tags::origin, d_origin);
    }

    welch d_welch;
    const double d_sample_rate;
    const double d_window_s;
    std::vector<gr::tag_t> d_tags;
    std::optional<double> d_center_hz;
    pmt::pmt_t d_origin;
    std::uint64_t d_anchor_position = 0;
    double d_anchor_s = 0;
    double d_start_s = 0;
};

} // namespace

averaged_psd::sptr averaged_psd::make(double sample_rate, int fft_size, int hop, int bins,
                                      double window_s, const std::string& sample_format)
{
    return gnuradio::make_block_sptr<averaged_psd_impl>(sample_rate, fft_size, hop, bins, window_s,
                                                        parse_sample_format(sample_format));
}

} // namespace gr::drodetect
