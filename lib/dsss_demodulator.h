#pragma once

#include "frame_filter.h"
#include "iq_history.h"

#include <optional>

namespace gr::drodetect
{

/*!
 * \brief 802.11b at 1 and 2 Mb/s, after a long or a short preamble (IEEE 802.11, clauses 15, 16).
 *
 * Every microsecond holds the same Barker pulse at another phase. The pulse is learned as it
 * arrives, with its echoes, its place in the view and the receiver's filter, so none is searched.
 */
class dsss_demodulator
{
public:
    static constexpr double longest_s = 8.4e-3; //!< A frame of 1024 bytes.

    dsss_demodulator(const iq_history& history, const frame_filter& filter);

    //! The frame whose preamble starts near `start`, if it is whole and wanted.
    std::optional<demodulated> demodulate(sample_index start);
    void reset() { d_busy_until = long_ago; }

private:
    bool synchronise(sample_index start);
    void learn_pulse(const cf32* symbols);
    int find_delimiter();
    int read_symbol(int bits);
    bytes read_bytes(int count, int bits_per_symbol);
    double offset_hz() const;

    const frame_filter& d_filter;
    const int d_length; //!< Samples in a symbol.
    resampler d_input;
    std::vector<cf32> d_products;
    double d_busy_until = long_ago;

    // Of the present frame.
    double d_first = 0; //!< The history's sample at which symbol 0 starts.
    int d_symbols = 0;
    const cf32* d_run = nullptr;
    std::vector<cf32> d_pulse;
    cf32 d_turn;      //!< From one symbol to the next, by the frequency offset.
    cf32 d_reference; //!< The last symbol, averaged with those before it.
    unsigned d_scrambled = 0;
};

} // namespace gr::drodetect
