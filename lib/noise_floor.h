#pragma once

#include "spectrogram.h"

namespace gr::drodetect
{

//! Removes from a spectrum whatever is narrower than about 3 MHz, and keeps wider shapes whole.
class narrow_signal_eraser
{
public:
    explicit narrow_signal_eraser(const spectrogram& view);
    //! The result is valid until the next call.
    const float* operator()(const float* spectrum);

private:
    const int d_bins;
    std::vector<float> d_first, d_second;
};

//! The power in each bin when nothing is sent: noise, spurs and the DC spike.
class noise_floor
{
public:
    explicit noise_floor(const spectrogram& view);
    //! Follow the view's new tiles.
    void update();
    void reset() { d_power.clear(); }
    const std::vector<float>& power() const { return d_power; }

private:
    const spectrogram& d_view;
    narrow_signal_eraser d_erase_narrow;
    std::vector<float> d_power;
    std::vector<float> d_means;
};

} // namespace gr::drodetect
