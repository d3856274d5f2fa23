#include <gnuradio/drodetect/averaged_psd.h>
#include <gnuradio/drodetect/welch.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

namespace py = pybind11;
using namespace gr::drodetect;
using namespace py::literals;

namespace
{

py::tuple push(welch& estimator, const py::array& samples)
{
    if (!(samples.flags() & py::array::c_style))
        throw std::invalid_argument("samples must be contiguous");
    std::size_t taken;
    {
        const void* data = samples.data();
        const std::size_t count = samples.nbytes() / bytes_per_sample(estimator.format());
        py::gil_scoped_release unlocked;
        taken = estimator.push(data, count);
    }
    if (!estimator.complete())
        return py::make_tuple(taken, py::none());
    py::array_t<float> psd_db(estimator.bins());
    estimator.take(psd_db.mutable_data());
    return py::make_tuple(taken, psd_db);
}

} // namespace

void bind_averaged_psd(py::module& module)
{
    py::class_<averaged_psd, gr::block, gr::basic_block, averaged_psd::sptr>(
        module, "averaged_psd",
        "Welch power spectral density of each window of IQ: dB, lowest frequency first.")
        .def(py::init(&averaged_psd::make), "sample_rate"_a, "fft_size"_a = 4096, "hop"_a = 2048,
             "bins"_a = 256, "window_s"_a = 2.0, "sample_format"_a = "cf32");

    py::class_<welch>(module, "Welch", "The estimator inside averaged_psd.")
        .def(py::init([](double sample_rate, int fft_size, int hop, int bins, double window_s,
                         const std::string& format) {
            return std::make_unique<welch>(sample_rate, fft_size, hop, bins, window_s,
                                           parse_sample_format(format));
        }))
        .def("push", &push, "Returns the samples taken, and the PSD if they completed a window.")
        .def("reset", &welch::reset)
        .def_property_readonly("empty", &welch::empty);
}
