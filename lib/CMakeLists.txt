add_library(gnuradio-drodetect SHARED
    averaged_psd_impl.cc
    welch.cc
)
target_include_directories(gnuradio-drodetect PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(gnuradio-drodetect PUBLIC gnuradio::gnuradio-runtime gnuradio::gnuradio-fft)
target_compile_options(gnuradio-drodetect PRIVATE -Wall -Wextra)

install(TARGETS gnuradio-drodetect LIBRARY DESTINATION ${LIBRARY_DIR})
if(NOT SKBUILD)
    install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ TYPE INCLUDE)
endif()
