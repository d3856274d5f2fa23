#pragma once

#include "spectrogram.h"

#include <gnuradio/drodetect/survey.h>

namespace gr::drodetect
{

//! Twice a level less the levels a frame before and after: large for a pulse, and zero for
//! anything slow. This is its spread in noise.
const double pulse_deviation = std::sqrt(6.0) * level_deviation;

/*!
 * \brief The analog video transmitters whose lines last `line_s`, strongest first.
 *
 * Folds the spectrogram into one mean line, and looks there for a sync pulse and its porch.
 */
std::vector<observation> test_sync(const spectrogram& view, double line_s);

} // namespace gr::drodetect
