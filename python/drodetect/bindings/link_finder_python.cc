#include "iq_analysis.h"

#include <gnuradio/drodetect/link_finder.h>
#include <gnuradio/drodetect/surveyor.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace py = pybind11;
using namespace gr::drodetect;
using namespace py::literals;

namespace
{

std::vector<std::vector<double>> take(surveyor& self)
{
    std::vector<std::vector<double>> values;
    for (const survey& result : self.take())
        values.push_back(result.values());
    return values;
}

} // namespace

void bind_link_finder(py::module& module)
{
    py::class_<link_finder, gr::block, gr::basic_block, link_finder::sptr>(
        module, "link_finder", "Finds the waveforms of drone links in IQ, and publishes surveys.")
        .def(py::init(&link_finder::make), "sample_rate"_a, "sample_format"_a = "cf32",
             "center_hz"_a = 0.0, "psd_window_s"_a = 0.0, "psd_fft_size"_a = 4096,
             "psd_hop"_a = 2048, "psd_bins"_a = 256);

    bind_iq_analysis<surveyor>(module, "Surveyor", "The analysis inside link_finder.")
        .def(py::init([](double sample_rate, const std::string& format, double center_hz,
                         double window_s, int fft_size, int hop, int bins) {
            return std::make_unique<surveyor>(sample_rate, parse_sample_format(format), center_hz,
                                              psd_settings{fft_size, hop, bins, window_s});
        }))
        .def("take", &take, "The values of each survey finished since the last call.");
}
