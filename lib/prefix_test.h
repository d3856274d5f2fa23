#pragma once

#include "ofdm_signal.h"

#include <optional>

namespace gr::drodetect
{

//! Whether a narrow burst has the width and length of OcuSync's control packets.
bool could_be_ofdm(const observation& burst);

//! A narrow burst with the significance of its 15 kHz cyclic prefix, if it has one.
std::optional<ofdm_signal> test_prefix(const spectrogram& view, observation burst);

} // namespace gr::drodetect
