#include <pybind11/pybind11.h>

namespace py = pybind11;

void bind_averaged_psd(py::module& module);
void bind_decoders(py::module& module);
void bind_link_finder(py::module& module);

PYBIND11_MODULE(drodetect_python, module)
{
    // Registers the base classes of the blocks.
    py::module::import("gnuradio.gr");

    bind_averaged_psd(module);
    bind_decoders(module);
    bind_link_finder(module);
}
