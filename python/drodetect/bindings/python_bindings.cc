#include <gnuradio/drodetect/averaged_psd.h>
#include <gnuradio/drodetect/frame_finder.h>
#include <gnuradio/drodetect/link_finder.h>
#include <gnuradio/drodetect/surveyor.h>
#include <gnuradio/drodetect/turbo_decoder.h>
#include <pybind11/numpy.h>
#include <pybind11/stl.h>

namespace py = pybind11;
using namespace gr::drodetect;
using namespace py::literals;

namespace
{

template <class Block>
using block_class = py::class_<Block, gr::block, gr::basic_block, typename Block::sptr>;

void push(iq_analysis& self, const py::array& samples)
{
    if (!(samples.flags() & py::array::c_style))
        throw std::invalid_argument("samples must be contiguous");
    const void* data = samples.data();
    const std::size_t count = samples.nbytes() / bytes_per_sample(self.format);
    py::gil_scoped_release unlocked;
    self.push(data, count);
}

py::list take_psds(welch& self)
{
    py::list rows;
    for (const psd& window : self.take())
        rows.append(py::make_tuple(window.start_s, window.end_s, window.center_hz,
                                   py::array(window.density_db.size(), window.density_db.data())));
    return rows;
}

py::list take_surveys(surveyor& self)
{
    py::list rows;
    for (const survey& result : self.take())
        rows.append(result.values());
    return rows;
}

py::list take_frames(frame_receiver& self)
{
    py::list rows;
    for (const frame& found : self.take())
        rows.append(py::make_tuple(
            py::bytes(reinterpret_cast<const char*>(found.data.data()), found.data.size()),
            found.is_bluetooth, found.time_s, found.frequency_hz, found.strength_dbfs));
    return rows;
}

} // namespace

PYBIND11_MODULE(drodetect_python, module)
{
    // Registers the base classes of the blocks.
    py::module::import("gnuradio.gr");

    block_class<averaged_psd>(
        module, "averaged_psd",
        "Welch power spectral density of each window of IQ: dB, lowest frequency first.")
        .def(py::init(&averaged_psd::make), "sample_rate"_a, "fft_size"_a = 4096, "hop"_a = 2048,
             "bins"_a = 256, "window_s"_a = 2.0, "sample_format"_a = "cf32");
    block_class<link_finder>(module, "link_finder",
                             "Finds the waveforms of drone links in IQ, and publishes surveys.")
        .def(py::init(&link_finder::make), "sample_rate"_a, "sample_format"_a = "cf32",
             "center_hz"_a = 0.0, "psd_window_s"_a = 0.0, "psd_fft_size"_a = 4096,
             "psd_hop"_a = 2048, "psd_bins"_a = 256);
    block_class<frame_finder>(module, "frame_finder",
                              "Demodulates the frames that contain one of the markers.")
        .def(py::init(&frame_finder::make), "sample_rate"_a, "sample_format"_a, "center_hz"_a,
             "markers"_a);

    py::class_<iq_analysis>(module, "IqAnalysis", "What a block does, without a flowgraph.")
        .def("push", &push)
        .def("interrupt", &iq_analysis::interrupt)
        .def("tune", &iq_analysis::tune)
        .def("anchor", &iq_analysis::anchor);
    py::class_<welch, iq_analysis>(module, "Welch", "The estimator inside averaged_psd.")
        .def(py::init<double, int, int, int, double, const std::string&>())
        .def("take", &take_psds, "The fields of each PSD finished since the last call.");
    py::class_<surveyor, iq_analysis>(module, "Surveyor", "The analysis inside link_finder.")
        .def(py::init(&surveyor::make))
        .def("take", &take_surveys, "The values of each survey finished since the last call.");
    py::class_<frame_receiver, iq_analysis>(module, "FrameReceiver",
                                            "The demodulators inside frame_finder.")
        .def(py::init(&frame_receiver::make))
        .def("take", &take_frames, "The fields of each frame found since the last call.");

    module.def("turbo_decode", &turbo_decode, "soft"_a, "interleaver"_a, "iterations"_a,
               py::call_guard<py::gil_scoped_release>());
}
