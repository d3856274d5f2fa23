find_package(FFTW3f REQUIRED)

add_library(gnuradio-drodetect SHARED
    averaged_psd_impl.cc
    batch_fft.cc
    ble_demodulator.cc
    ble_starts.cc
    burst_finder.cc
    cellular_finder.cc
    droneid_finder.cc
    dsss_demodulator.cc
    frame_finder_impl.cc
    frame_receiver.cc
    iq_history.cc
    line_finder.cc
    link_finder_impl.cc
    noise_floor.cc
    ofdm_demodulator.cc
    ofdm_finder.cc
    prefix_test.cc
    spectrogram.cc
    surveyor.cc
    symbol_fft.cc
    sync_test.cc
    turbo_decoder.cc
    viterbi.cc
    welch.cc
    wifi_starts.cc
)
target_include_directories(gnuradio-drodetect PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(gnuradio-drodetect PUBLIC gnuradio::gnuradio-runtime gnuradio::gnuradio-fft)
target_link_libraries(gnuradio-drodetect PRIVATE fftw3f::fftw3f)
# Without errno and traps to honour, loops with roots, comparisons and complex products vectorise.
target_compile_options(gnuradio-drodetect PRIVATE
    -Wall -Wextra -fno-math-errno -fno-trapping-math $<$<CXX_COMPILER_ID:GNU>:-fcx-limited-range>)

install(TARGETS gnuradio-drodetect LIBRARY DESTINATION ${LIBRARY_DIR})
if(NOT SKBUILD)
    install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ TYPE INCLUDE)
endif()
