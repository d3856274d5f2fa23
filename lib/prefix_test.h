#pragma once

#include "spectrogram.h"

#include <gnuradio/drodetect/survey.h>

namespace gr::drodetect
{

//! Whether a narrow burst has the width and length of OcuSync's control packets.
bool could_be_ofdm(const observation& burst);

//! The significance of a 15 kHz OFDM cyclic prefix in a narrow burst, or 0 if it has none.
double test_prefix(const spectrogram& view, const observation& burst);

} // namespace gr::drodetect
