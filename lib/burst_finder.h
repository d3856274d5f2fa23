#pragma once

#include "noise_floor.h"
#include "ofdm_signal.h"

#include <array>

namespace gr::drodetect
{

/*!
 * \brief Follows bursts narrower than 3 MHz through time, and says when, where and how wide.
 *
 * A burst must stand above the noise floor and above any wide signal beneath it. One that a
 * stronger signal covers for a while is followed through, and marked.
 */
class burst_finder
{
public:
    explicit burst_finder(const spectrogram& view);
    void find(bool last, survey& result);
    void reset();
    //! The last survey's bursts that have a cyclic prefix.
    const std::vector<ofdm_signal>& signals() const { return d_signals; }

private:
    static constexpr int reach = 12;

    //! Heights are multiples of the noise floor, above the background.
    struct peak {
        float bin;
        float height;
        bool claimed;
    };
    struct track {
        int origin_bin;
        double first_s; //!< When its first tile starts.
        double last_s;  //!< When its latest tile starts.
        float height_before, first_height, last_height;
        float height_sum = 0, bin_sum = 0;
        int tiles = 0, silent_tiles = 0, covered_tiles = 0;
        int hidden = 0;
        std::array<float, 2 * reach + 1> spectrum{};

        float height() const { return height_sum / tiles; }
        float bin() const { return bin_sum / height_sum; }
    };

    void find_peaks(int tile);
    float height_near(int tile, float bin) const;
    bool follow(track& burst, int tile);
    void extend(track& burst, int tile, const peak& top);
    void report(const track& burst, survey& result);
    double start_of_tile(int tile) const;

    const spectrogram& d_view;
    const double d_tile_s;
    noise_floor d_floor;
    narrow_signal_eraser d_erase_narrow;
    std::vector<float> d_inverse_floor, d_ratios, d_smoothed, d_background;
    std::vector<peak> d_peaks;
    std::vector<track> d_tracks;
    std::vector<ofdm_signal> d_signals;
    int d_reports_left = 0;
    int d_prefix_tests_left = 0;
};

} // namespace gr::drodetect
