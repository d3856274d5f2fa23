#pragma once

#include "spectrogram.h"

#include <gnuradio/drodetect/survey.h>

namespace gr::drodetect
{

/*!
 * \brief Finds analog video by its line sync, whatever the picture, the offset and the polarity.
 *
 * Once a line, FM video leaves its porch frequency for 4.7 us and rests on the sync frequency. The
 * spectrogram is folded at every plausible line rate to find such pulses, for `test_sync`.
 */
class line_finder
{
public:
    explicit line_finder(const spectrogram& view);
    void find(survey& result);
    void reset() { d_surveys_without = 0; }

private:
    struct candidate {
        int bin;
        double line_s;
        int height;
    };

    void fold(double nominal_line_s, std::vector<candidate>& best);
    double refine(const candidate& pulse) const;

    const spectrogram& d_view;
    std::vector<std::int16_t> d_piece;
    std::vector<std::int16_t> d_pieces;
    std::vector<std::int16_t> d_sum;
    unsigned d_surveys_without = 0;
};

} // namespace gr::drodetect
