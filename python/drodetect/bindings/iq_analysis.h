#pragma once

#include <gnuradio/drodetect/sample_format.h>
#include <pybind11/numpy.h>

//! Binds what `surveyor` and `frame_receiver` share: the ways in which a stream is given to them.
template <class Analysis>
pybind11::class_<Analysis> bind_iq_analysis(pybind11::module& module, const char* name,
                                            const char* about)
{
    namespace py = pybind11;
    const auto push = [](Analysis& self, const py::array& samples) {
        if (!(samples.flags() & py::array::c_style))
            throw std::invalid_argument("samples must be contiguous");
        const void* data = samples.data();
        const std::size_t count = samples.nbytes() / bytes_per_sample(self.format());
        py::gil_scoped_release unlocked;
        self.push(data, count);
    };
    return py::class_<Analysis>(module, name, about)
        .def("push", push)
        .def("interrupt", &Analysis::interrupt)
        .def("tune", &Analysis::tune)
        .def("anchor", &Analysis::anchor);
}
