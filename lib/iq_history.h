#pragma once

#include "batch_fft.h"

#include <gnuradio/drodetect/sample_format.h>

#include <cstdint>
#include <vector>

namespace gr::drodetect
{

//! Counts samples from the last reset.
using sample_index = std::int64_t;
constexpr sample_index long_ago = -1e9;

//! The latest samples of a stream as they arrived, to be converted only where they are read.
class iq_history
{
public:
    iq_history(double sample_rate, sample_format format, double length_s);

    //! Take samples until `full`. Returns how many were taken.
    std::size_t push(const void* samples, std::size_t count);
    bool full() const { return d_count == d_capacity; }
    sample_index end() const { return d_first + d_count; }
    void drop_before(sample_index first);
    void reset() { d_first = d_count = 0; }

    //! Measure the receiver's DC offset, which `read` then removes.
    void measure_dc();
    //! Samples that are not held, or not finite, read as zero.
    void read(sample_index first, int count, cf32* out) const;

    //! The samples as they arrived, with their DC offset, if they are bytes and all are held.
    const std::int8_t* raw_bytes(sample_index first, int count) const;
    cf32 dc() const { return d_dc; }

    const double sample_rate;
    const sample_format format;

private:
    const sample_index d_capacity;
    std::vector<char> d_bytes;
    sample_index d_first = 0, d_count = 0;
    cf32 d_dc;
};

//! Reads a history at another rate, through a low-pass filter of `taps` samples.
class resampler
{
public:
    resampler(const iq_history& history, double rate, double cutoff_hz, int taps);

    //! `count` samples from the history's sample `first` on, with `offset_hz` moved to zero.
    const cf32* read(double first, int count, double offset_hz = 0);

    const double rate;
    const double step; //!< The history's samples to one of ours.

private:
    static constexpr int phases = 64;

    const iq_history& d_history;
    const int d_taps;
    std::vector<float> d_kernels; //!< Each tap twice, for I and Q.
    std::vector<cf32> d_input, d_output;
};

//! Samples as floats of full scale 1, less `dc`. A NaN, or a value beyond `greatest`, reads as
//! zero.
void convert(cf32* out, const void* in, sample_format format, int count, cf32 dc, float greatest);

//! Multiply by a tone that starts at `turns` and advances by `turns_per_sample`.
void rotate(cf32* out, const cf32* in, int count, double turns_per_sample, double turns = 0);

//! The sum of a * conj(b).
cf32 correlate(const cf32* a, const cf32* b, int count);

} // namespace gr::drodetect
