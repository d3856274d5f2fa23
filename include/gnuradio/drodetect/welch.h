#pragma once

#include <gnuradio/drodetect/iq_analysis.h>
#include <gnuradio/fft/fft.h>
#include <volk/volk_alloc.hh>

#include <cstdint>
#include <utility>
#include <vector>

namespace gr::drodetect
{

struct psd {
    double start_s, end_s;
    double center_hz;              //!< 0 when unknown.
    std::vector<float> density_db; //!< Lowest frequency first.
};

/*!
 * \brief Welch's estimate of consecutive windows of a stream.
 *
 * Periodic Hann frames, no detrending, two-sided density. Neighbouring FFT bins are averaged as
 * power into `bins` values. Samples after a window's last whole frame are not used. A window
 * goes on over a gap, and starts again at a retune or a jump in time of more than its length.
 */
class DRODETECT_API welch : public iq_analysis
{
public:
    welch(double sample_rate, int fft_size, int hop, int bins, double window_s,
          const std::string& sample_format);

    void push(const void* samples, std::size_t count) override;
    void interrupt() override {}
    void tune(double center_hz) override;
    void anchor(double time_s) override;

    //! How many more samples complete the window.
    std::size_t missing() const { return d_window_samples - d_received; }
    //! Hand over the windows finished so far.
    std::vector<psd> take() { return std::exchange(d_finished, {}); }

private:
    double now_s() const override { return d_origin_s + d_since_origin / d_sample_rate; }
    void extend(const std::int8_t* input, std::size_t count);
    void finish_window();
    void reset();
    void taper(const std::int8_t* samples, std::size_t first, std::size_t count);
    void add_frame();
    void fold_partial_sums();

    const std::size_t d_window_samples;
    const std::size_t d_fft_size;
    const std::size_t d_hop;
    const int d_bins;
    const std::size_t d_lanes;
    const double d_sample_rate;
    gr::fft::fft_complex_fwd d_fft;
    volk::vector<float> d_taper;
    volk::vector<float> d_partial_sums;
    std::vector<double> d_sums;
    double d_density_scale;

    std::vector<std::int8_t> d_carry; //!< The part of the next frame that has already arrived.
    std::size_t d_received = 0;
    std::size_t d_frames = 0;
    std::uint64_t d_since_origin = 0;
    double d_start_s = 0;
    std::vector<psd> d_finished;
};

} // namespace gr::drodetect
