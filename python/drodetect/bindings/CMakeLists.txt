pybind11_add_module(drodetect_python NO_EXTRAS python_bindings.cc)
target_link_libraries(drodetect_python PRIVATE gnuradio-drodetect)
# conda-forge builds GNU Radio with pybind11's ABI tag blank. With another tag, our blocks could not
# find their base classes.
file(STRINGS ${Gnuradio_DIR}/GrPybind.cmake abi_tag_is_blank REGEX "PYBIND11_BUILD_ABI=")
if(abi_tag_is_blank)
    target_compile_definitions(drodetect_python PRIVATE PYBIND11_COMPILER_TYPE="" PYBIND11_BUILD_ABI="")
endif()
# Glue gains nothing from optimisation, and compiles much sooner without it.
target_compile_options(drodetect_python PRIVATE -O1)
set_target_properties(drodetect_python PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${BUILD_PYTHONPATH}/gnuradio/drodetect)

install(TARGETS drodetect_python LIBRARY DESTINATION ${PACKAGE_DIR})
