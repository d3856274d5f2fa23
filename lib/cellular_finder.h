#pragma once

#include "ofdm_signal.h"
#include "symbol_fft.h"

namespace gr::drodetect
{

/*!
 * \brief Tells LTE and 5G from drones' OFDM, which has the same spacings, by what they contain.
 *
 * It takes the carriers of a signal apart, symbol by symbol, and looks for what 3GPP prescribes:
 *
 * - LTE's primary synchronisation signal, and its cell references on every third or sixth carrier.
 *   Those stand out among idle carriers, and in a full cell they repeat with each 10 ms frame.
 * - The four Zadoff-Chu references, three symbols apart, of an LTE-V2X packet.
 * - 5G's primary synchronisation signal, and its demodulation references on every other carrier.
 *
 * That costs more than all the finders together, so a signal that stays is examined now and then.
 */
class cellular_finder
{
public:
    cellular_finder(const spectrogram& view, spacing carriers);
    void find(const std::vector<ofdm_signal>& signals, survey& result);
    void reset();

private:
    //! What one symbol shows within the signal's band.
    struct symbol {
        float power, comb, zadoff_chu;
    };
    struct match {
        float significance = 0;
        int carrier = 0;
    };

    bool examine(const ofdm_signal& signal, observation& sign);
    float repeating_references(const ofdm_signal& signal, int first, int end, int lowest,
                               int count);
    void demodulate(int first_sample, double lowest_carrier, int count);
    symbol measure(int low, int high);
    match lte_sync(int count) const;
    match nr_sync(int count);
    void confirm(int sequence, int first_carrier, match& best) const;

    const spectrogram& d_view;
    const spacing d_spacing;
    const double d_spacing_hz;
    symbol_fft d_symbol_fft;
    const int d_length, d_size;
    batch_fft d_fft;
    volk::vector<cf32> d_spectrum, d_transformed;
    std::vector<float> d_powers;
    //! Each carrier's phase, and the step from it to the next, as unit vectors.
    volk::vector<cf32> d_phases, d_steps;
    //! Each synchronisation sequence, conjugated, and what finds its steps.
    std::vector<std::vector<cf32>> d_sequences;
    std::vector<volk::vector<cf32>> d_references;
    std::vector<observation> d_recent;
    double d_rested_s = 0; //!< When the allowance of examinations will be whole again.
};

} // namespace gr::drodetect
