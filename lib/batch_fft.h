#pragma once

#include <volk/volk_alloc.hh>

#include <complex>

struct fftwf_plan_s;

namespace gr::drodetect
{

using cf32 = std::complex<float>;

//! Forward transforms of consecutive rows. Planned by estimate, so that a run starts at once.
class batch_fft
{
public:
    batch_fft(int size, int rows = 1);
    ~batch_fft();
    batch_fft(const batch_fft&) = delete;
    batch_fft& operator=(const batch_fft&) = delete;

    cf32* input() { return d_input.data(); }
    //! `output` must be aligned as VOLK aligns.
    void execute(cf32* output);

private:
    volk::vector<cf32> d_input;
    fftwf_plan_s* d_plan;
};

} // namespace gr::drodetect
