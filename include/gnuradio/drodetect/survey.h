#pragma once

#include <gnuradio/drodetect/welch.h>

#include <complex>
#include <vector>

namespace gr::drodetect
{

//! `ofdm` has carriers 15 kHz apart. `cellular` is a signal that only LTE or 5G sends.
enum class waveform { burst, ofdm, droneid, analog_video, ofdm_30khz, cellular };

//! Bits of a burst's `detail`: what a stronger signal kept from view.
enum hidden_part { hidden_start = 1, hidden_end = 2, hidden_middle = 4 };

//! Something measured on the air. Whether it is a drone's link is decided later, over seconds.
struct observation {
    waveform kind;
    double start_s;
    double duration_s; //!< For OFDM, the time on air, without the gaps.
    double offset_hz;  //!< From the tuning.
    double width_hz;
    double strength_dbfs;
    //! Minus the log of the chance that noise passes the waveform's test. For a burst, the test is
    //! for the cyclic prefix of 15 kHz OFDM, and 0 means that it has none.
    double significance;
    //! Burst: `hidden_part` bits. OFDM: the number of silent gaps. Analog video: line rate in Hz.
    //! Cellular: the carriers' spacing in Hz.
    double detail;
};

//! The IQ of a DroneID burst, with a little before and after it.
struct droneid_burst {
    std::size_t observation; //!< Its place among the survey's.
    bool mirrored;           //!< I and Q are swapped.
    std::vector<std::complex<float>> samples;
};

//! What one unbroken stretch of samples at one tuning held: 24 ms, or less before a break.
struct DRODETECT_API survey {
    double start_s = 0;
    double end_s = 0;
    double center_hz = 0; //!< 0 when unknown.
    double sample_rate_hz = 0;
    int skipped = 0; //!< Candidates that were left unexamined, to bound the work.
    std::vector<observation> observations;
    std::vector<droneid_burst> droneid_bursts; //!< Not among the `values`.
    psd spectrum{}; //!< An average that was completed in this stretch. Empty if none was.

    //! As a message carries it: the first five numbers above, the spectrum's start and end, the
    //! count of observations, eight numbers for each, then the spectrum's densities.
    std::vector<double> values() const;
};

} // namespace gr::drodetect
