#include "batch_fft.h"

#include <fftw3.h>
#include <gnuradio/fft/fft.h>

namespace gr::drodetect
{
namespace
{

fftwf_complex* as_fftw(cf32* values) { return reinterpret_cast<fftwf_complex*>(values); }

} // namespace

batch_fft::batch_fft(int size, int rows) : d_input(size * rows)
{
    volk::vector<cf32> output(size * rows);
    // FFTW has one planner for the whole process, and GNU Radio's blocks use it too.
    const std::scoped_lock lock(gr::fft::planner::mutex());
#ifdef FFTW3F_THREADS
    // As GNU Radio does. A planner that starts without threads cannot share its file of wisdom.
    fftwf_init_threads();
    fftwf_plan_with_nthreads(1);
#endif
    d_plan =
        fftwf_plan_many_dft(1, &size, rows, as_fftw(input()), nullptr, 1, size,
                            as_fftw(output.data()), nullptr, 1, size, FFTW_FORWARD, FFTW_ESTIMATE);
}

batch_fft::~batch_fft()
{
    const std::scoped_lock lock(gr::fft::planner::mutex());
    fftwf_destroy_plan(d_plan);
}

void batch_fft::execute(cf32* output)
{
    fftwf_execute_dft(d_plan, as_fftw(input()), as_fftw(output));
}

} // namespace gr::drodetect
