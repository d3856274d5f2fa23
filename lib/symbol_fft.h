#pragma once

#include "spectrogram.h"

namespace gr::drodetect
{

/*!
 * \brief The carriers of one OFDM symbol in the view, whatever the rate and the tuning.
 *
 * A symbol's length seldom suits an FFT. So it is padded to a power of two, and so far that the
 * nearest bin will do for a carrier.
 */
class symbol_fft
{
public:
    symbol_fft(const spectrogram& view, spacing carriers);

    //! `lowest` counts spacings from the tuning. The powers of all carriers add up to the signal's.
    void execute(int first_sample, double lowest, int count, cf32* carriers);

    const int length; //!< Of a symbol without its prefix, and so the carriers in the view.

private:
    const spectrogram& d_view;
    const int d_size;
    const double d_bins_apart;
    batch_fft d_fft;
    volk::vector<cf32> d_bins;
};

inline int power_of_two_from(int least) { return 1 << int(std::ceil(std::log2(least))); }

} // namespace gr::drodetect
