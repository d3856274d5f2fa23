#include "vectorize.h"

#include <gnuradio/drodetect/welch.h>
#include <volk/volk.h>

#include <algorithm>
#include <cmath>

namespace gr::drodetect
{
namespace
{

constexpr int max_fft_size = 1 << 20;
// Single precision loses small terms in a long sum, so partial sums move to doubles this often.
constexpr std::size_t frames_per_fold = 64;
// Digital silence reads -300 dB rather than minus infinity.
constexpr double density_floor = 1e-30;

std::size_t checked_window_samples(double sample_rate, int fft_size, int hop, int bins,
                                   double window_s)
{
    if (!(sample_rate > 0) || !std::isfinite(sample_rate))
        throw std::invalid_argument("sample_rate must be positive");
    if (fft_size < 2 || fft_size > max_fft_size)
        throw std::invalid_argument("fft_size must be from 2 to 1048576");
    if (hop < 1 || hop > fft_size)
        throw std::invalid_argument("hop must be from 1 to fft_size");
    if (bins < 2 || bins % 2 != 0 || fft_size % bins != 0)
        throw std::invalid_argument("bins must be even, and divide fft_size");
    const double samples = std::round(window_s * sample_rate);
    if (!(samples >= fft_size && samples < 1e15))
        throw std::invalid_argument("window_s must be finite, and hold at least fft_size samples");
    return static_cast<std::size_t>(samples);
}

DRODETECT_VECTORIZE
void widen_and_multiply(float* __restrict out, const std::int8_t* __restrict in,
                        const float* __restrict gains, std::size_t count)
{
    for (std::size_t i = 0; i < count; i++)
        out[i] = static_cast<float>(in[i]) * gains[i];
}

// Each bin keeps a vector of sums, which saves adding across lanes for every frame.
DRODETECT_VECTORIZE
void add_squares_by_lane(lanes* __restrict sums, const lanes* __restrict values, int bins,
                         std::size_t values_per_bin)
{
    for (int bin = 0; bin < bins; bin++)
        for (std::size_t i = 0; i < values_per_bin; i += lane_count, values++)
            sums[bin] += *values * *values;
}

DRODETECT_VECTORIZE
void add_squares(float* __restrict sums, const float* __restrict values, std::size_t count)
{
    for (std::size_t i = 0; i < count; i++)
        sums[i] += values[i] * values[i];
}

std::size_t lanes_for(std::size_t values_per_bin)
{
    return values_per_bin % lane_count == 0 ? lane_count : values_per_bin;
}

} // namespace

welch::welch(double sample_rate, int fft_size, int hop, int bins, double window_s,
             const std::string& format_name)
    : iq_analysis(format_name, 0),
      d_window_samples(checked_window_samples(sample_rate, fft_size, hop, bins, window_s)),
      d_fft_size(fft_size), d_hop(hop), d_bins(bins), d_lanes(lanes_for(2 * fft_size / bins)),
      d_sample_rate(sample_rate), d_fft(fft_size), d_taper(2 * d_fft_size),
      d_partial_sums(bins * d_lanes), d_sums(bins)
{
    const double full_scale = format == sample_format::ci8 ? 128.0 : 1.0;
    double taper_energy = 0;
    for (std::size_t i = 0; i < d_fft_size; i++) {
        const double hann = 0.5 - 0.5 * std::cos(2 * M_PI * i / fft_size);
        taper_energy += hann * hann;
        d_taper[2 * i] = d_taper[2 * i + 1] = hann / full_scale;
    }
    d_density_scale = 1 / (sample_rate * taper_energy * (fft_size / bins));
}

void welch::push(const void* samples, std::size_t count)
{
    for (const auto* next = static_cast<const std::int8_t*>(samples); count > 0;) {
        const std::size_t taken = std::min(count, missing());
        if (d_received == 0)
            d_start_s = now_s();
        extend(next, taken);
        next += taken * bytes_per_sample(format);
        count -= taken;
        if (missing() == 0)
            finish_window();
    }
}

void welch::tune(double center_hz)
{
    if (std::exchange(d_center_hz, center_hz) != center_hz)
        reset();
}

void welch::anchor(double time_s)
{
    if (std::abs(time_s - now_s()) > d_window_samples / d_sample_rate)
        reset();
    d_origin_s = time_s;
    d_since_origin = 0;
}

void welch::extend(const std::int8_t* input, std::size_t count)
{
    const std::size_t width = bytes_per_sample(format);
    const std::size_t end = d_received + count;
    const std::size_t carry_start = d_frames * d_hop;

    std::size_t start = carry_start;
    for (; start + d_fft_size <= end; start += d_hop) {
        const std::size_t carried = start < d_received ? d_received - start : 0;
        if (carried > 0)
            taper(d_carry.data() + (start - carry_start) * width, 0, carried);
        taper(input + (start + carried - d_received) * width, carried, d_fft_size - carried);
        add_frame();
    }

    const std::size_t spent = (std::min(start, d_received) - carry_start) * width;
    d_carry.erase(d_carry.begin(), d_carry.begin() + spent);
    d_carry.insert(d_carry.end(), input + (std::max(start, d_received) - d_received) * width,
                   input + count * width);
    d_received = end;
    d_since_origin += count;
}

void welch::taper(const std::int8_t* samples, std::size_t first, std::size_t count)
{
    auto* frame = reinterpret_cast<float*>(d_fft.get_inbuf() + first);
    const float* gains = d_taper.data() + 2 * first;
    if (format == sample_format::ci8)
        widen_and_multiply(frame, samples, gains, 2 * count);
    else
        volk_32f_x2_multiply_32f(frame, reinterpret_cast<const float*>(samples), gains, 2 * count);
}

void welch::add_frame()
{
    d_fft.execute();
    const auto* spectrum = reinterpret_cast<const float*>(d_fft.get_outbuf());
    if (d_lanes == lane_count)
        add_squares_by_lane(as_lanes(d_partial_sums.data()), as_lanes(spectrum), d_bins,
                            2 * d_fft_size / d_bins);
    else
        add_squares(d_partial_sums.data(), spectrum, 2 * d_fft_size);
    if (++d_frames % frames_per_fold == 0)
        fold_partial_sums();
}

void welch::fold_partial_sums()
{
    for (int bin = 0; bin < d_bins; bin++)
        for (std::size_t lane = 0; lane < d_lanes; lane++)
            d_sums[bin] += d_partial_sums[bin * d_lanes + lane];
    std::fill(d_partial_sums.begin(), d_partial_sums.end(), 0.0f);
}

void welch::finish_window()
{
    d_finished.push_back({d_start_s, now_s(), d_center_hz, {}});
    fold_partial_sums();
    for (int bin = 0; bin < d_bins; bin++) {
        const double density = d_sums[(bin + d_bins / 2) % d_bins] * d_density_scale / d_frames;
        d_finished.back().density_db.push_back(10 * std::log10(std::max(density, density_floor)));
    }
    reset();
}

void welch::reset()
{
    std::fill(d_partial_sums.begin(), d_partial_sums.end(), 0.0f);
    std::fill(d_sums.begin(), d_sums.end(), 0.0);
    d_carry.clear();
    d_received = d_frames = 0;
}

} // namespace gr::drodetect
