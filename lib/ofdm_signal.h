#pragma once

#include "spectrogram.h"

#include <gnuradio/drodetect/survey.h>

namespace gr::drodetect
{

//! OFDM in the view, with what its cyclic prefix tells: enough to take its carriers apart.
struct ofdm_signal {
    observation seen;
    spacing carriers;
    double prefix_sample; //!< The middle of one symbol's prefix.
    double carrier_shift; //!< The carriers lie this share of their spacing above its multiples.
};

} // namespace gr::drodetect
