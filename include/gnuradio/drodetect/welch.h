#pragma once

#include <gnuradio/drodetect/api.h>
#include <gnuradio/drodetect/sample_format.h>
#include <gnuradio/fft/fft.h>
#include <volk/volk_alloc.hh>

#include <cstdint>
#include <vector>

namespace gr::drodetect
{

/*!
 * \brief Welch's estimate of consecutive windows of a stream, however the stream is cut.
 *
 * Periodic Hann frames, no detrending, two-sided density. Neighbouring FFT bins are averaged as
 * power into `bins` values. Samples after a window's last whole frame are not used.
 */
class DRODETECT_API welch
{
public:
    welch(double sample_rate, int fft_size, int hop, int bins, double window_s,
          sample_format format);

    //! Take samples, stopping at the end of the window. Returns how many were taken.
    std::size_t push(const void* samples, std::size_t count);

    bool empty() const { return d_received == 0; }
    bool complete() const { return d_received == d_window_samples; }

    //! Write the complete window's `bins` values, in dB and lowest frequency first, and reset.
    void take(float* psd_db);

    //! Forget the window so far.
    void reset();

    int bins() const { return d_bins; }
    sample_format format() const { return d_format; }

private:
    void taper(const std::int8_t* samples, std::size_t first, std::size_t count);
    void add_frame();
    void fold_partial_sums();

    const std::size_t d_window_samples;
    const std::size_t d_fft_size;
    const std::size_t d_hop;
    const int d_bins;
    const std::size_t d_lanes;
    const sample_format d_format;
    gr::fft::fft_complex_fwd d_fft;
    volk::vector<float> d_taper;
    volk::vector<float> d_partial_sums;
    std::vector<double> d_sums;
    double d_density_scale;

    std::vector<std::int8_t> d_carry; //!< The part of the next frame that has already arrived.
    std::size_t d_received = 0;
    std::size_t d_frames = 0;
};

} // namespace gr::drodetect
