#include "iq_analysis.h"

#include <gnuradio/drodetect/frame_finder.h>
#include <gnuradio/drodetect/turbo_decoder.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace py = pybind11;
using namespace gr::drodetect;
using namespace py::literals;

namespace
{

py::list take(frame_receiver& self)
{
    py::list rows;
    for (const frame& found : self.take())
        rows.append(py::make_tuple(
            py::bytes(reinterpret_cast<const char*>(found.data.data()), found.data.size()),
            found.is_bluetooth, found.time_s, found.frequency_hz, found.strength_dbfs));
    return rows;
}

} // namespace

void bind_decoders(py::module& module)
{
    py::class_<frame_finder, gr::block, gr::basic_block, frame_finder::sptr>(
        module, "frame_finder", "Demodulates the frames that contain one of the markers.")
        .def(py::init(&frame_finder::make), "sample_rate"_a, "sample_format"_a, "center_hz"_a,
             "markers"_a);

    bind_iq_analysis<frame_receiver>(module, "FrameReceiver",
                                     "The demodulators inside frame_finder.")
        .def(py::init([](double sample_rate, const std::string& format, double center_hz,
                         const std::vector<bytes>& markers) {
            return std::make_unique<frame_receiver>(sample_rate, parse_sample_format(format),
                                                    center_hz, markers);
        }))
        .def("take", &take, "The fields of each frame found since the last call.");

    module.def("turbo_decode", &turbo_decode, "soft"_a, "interleaver"_a, "iterations"_a,
               py::call_guard<py::gil_scoped_release>());
}
