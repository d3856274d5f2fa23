#pragma once

#include <gnuradio/drodetect/api.h>

#include <cstdint>
#include <vector>

namespace gr::drodetect
{

/*!
 * \brief Decodes LTE's turbo code (3GPP TS 36.212, 5.1.3.2) by max-log-MAP.
 *
 * \param soft Data, first parity and second parity for each bit in turn, then the 12 tail bits.
 * Positive for a zero, at any scale.
 * \param interleaver The bit that the second encoder reads at each step.
 */
DRODETECT_API std::vector<std::uint8_t>
turbo_decode(const std::vector<float>& soft, const std::vector<int>& interleaver, int iterations);

} // namespace gr::drodetect
