pybind11_add_module(drodetect_python NO_EXTRAS
    averaged_psd_python.cc
    link_finder_python.cc
    python_bindings.cc
)
target_link_libraries(drodetect_python PRIVATE gnuradio-drodetect)
# Glue gains nothing from optimisation, and compiles much sooner without it.
target_compile_options(drodetect_python PRIVATE -O1)
set_target_properties(drodetect_python PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${BUILD_PYTHONPATH}/gnuradio/drodetect)

install(TARGETS drodetect_python LIBRARY DESTINATION ${PACKAGE_DIR})
