#include "stream_tags.h"

#include <gnuradio/drodetect/averaged_psd.h>
#include <gnuradio/drodetect/welch.h>
#include <gnuradio/io_signature.h>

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
                      const std::string& format)
        : gr::block("averaged_psd",
                    gr::io_signature::make(1, 1, bytes_per_sample(parse_sample_format(format))),
                    gr::io_signature::make(1, 1, std::max(bins, 1) * sizeof(float))),
          d_welch(sample_rate, fft_size, hop, bins, window_s, format)
    {
        set_relative_rate(1, input_bytes_per_call / bytes_per_sample(d_welch.format));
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
                tags::follow(*tag, d_welch, d_origin);
            const std::size_t count = std::min<std::size_t>(
                d_welch.missing(), (tag == d_tags.cend() ? end : tag->offset) - position);
            d_welch.push(samples + (position - first) * bytes_per_sample(d_welch.format), count);
            position += count;
            for (const psd& window : d_welch.take()) {
                std::copy(window.density_db.begin(), window.density_db.end(),
                          static_cast<float*>(outputs[0]) + produced * window.density_db.size());
                describe(nitems_written(0) + produced++, window);
            }
        }
        consume_each(position - first);
        return produced;
    }

private:
    void describe(std::uint64_t vector, const psd& window)
    {
        add_item_tag(0, vector, tags::time, tags::from_seconds(window.start_s));
        add_item_tag(0, vector, tags::end_time, pmt::from_double(window.end_s));
        if (window.center_hz)
            add_item_tag(0, vector, tags::frequency, pmt::from_double(window.center_hz));
        if (d_origin)
            add_item_tag(0, vector, tags::origin, d_origin);
    }

    welch d_welch;
    std::vector<gr::tag_t> d_tags;
    pmt::pmt_t d_origin;
};

} // namespace

averaged_psd::sptr averaged_psd::make(double sample_rate, int fft_size, int hop, int bins,
                                      double window_s, const std::string& sample_format)
{
    return gnuradio::make_block_sptr<averaged_psd_impl>(sample_rate, fft_size, hop, bins, window_s,
                                                        sample_format);
}

} // namespace gr::drodetect
