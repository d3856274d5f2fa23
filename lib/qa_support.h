#pragma once

// Textbook waveforms for the finders' tests, at 20 MS/s in noise of power one.

#include "spectrogram.h"

#include <gnuradio/drodetect/survey.h>

#include <algorithm>
#include <random>

namespace gr::drodetect::qa
{

using samples = std::vector<cf32>;
constexpr double rate_hz = 20e6;

inline int count_of(double seconds) { return std::lround(seconds * rate_hz); }
inline cf32 phasor(double turns) { return std::polar<float>(1, 2 * M_PI * std::fmod(turns, 1)); }

inline samples noise(double seconds, int seed = 0)
{
    std::mt19937 random(seed);
    std::normal_distribution<float> normal(0, std::sqrt(0.5f));
    samples air(count_of(seconds));
    for (cf32& sample : air)
        sample = {normal(random), normal(random)};
    return air;
}

//! `signal` has power one, and `snr_db` is within `width_hz`.
inline void add(samples& air, const samples& signal, double start_s, double offset_hz,
                double width_hz, double snr_db)
{
    const float gain = std::sqrt(std::pow(10, snr_db / 10) * width_hz / rate_hz);
    for (std::size_t i = 0, at = count_of(start_s); i < signal.size() && at < air.size(); i++, at++)
        air[at] += gain * signal[i] * phasor(offset_hz / rate_hz * at);
}

inline samples qpsk(int carriers, std::mt19937& random)
{
    samples values(carriers);
    for (cf32& value : values)
        value = phasor(random() % 4 / 4.0);
    return values;
}

inline samples zadoff_chu(long root, long length)
{
    samples values(length);
    for (long k = 0; k < length; k++)
        values[k] = phasor(-0.5 * (root * k * (k + 1) % (2 * length)) / length);
    return values;
}

//! Each row is one symbol's carriers, lowest first. A symbol lasts 15/14 of 1 / `spacing_hz`.
inline samples ofdm(const std::vector<samples>& rows, double spacing_hz = 15e3)
{
    // Oversampled so far that the nearest sample will do.
    constexpr int size = 16384;
    batch_fft fft(size);
    volk::vector<cf32> symbol(size);
    const double period_s = 15.0 / 14 / spacing_hz;
    samples signal;
    for (std::size_t row = 0; row < rows.size(); row++) {
        const int carriers = rows[row].size();
        std::fill_n(fft.input(), size, cf32{});
        for (int k = 0; k < carriers; k++)
            fft.input()[(carriers / 2 - k) & (size - 1)] =
                rows[row][k] / std::sqrt(1.0f * carriers);
        fft.execute(symbol.data());
        for (double left_s; (left_s = (row + 1) * period_s - signal.size() / rate_hz) > 0;)
            signal.push_back(symbol[std::lround(-left_s * spacing_hz * size) & (size - 1)]);
    }
    return signal;
}

inline std::vector<samples> random_rows(int symbols, int carriers, int seed = 0)
{
    std::mt19937 random(seed);
    std::vector<samples> rows;
    while (int(rows.size()) < symbols)
        rows.push_back(qpsk(carriers, random));
    return rows;
}

//! What one finder reports of up to 24 ms. `last` is for those that carry work over.
template <class Finder, class... Last>
std::vector<observation> found_by(const samples& air, Last... last)
{
    spectrogram view(rate_hz, sample_format::cf32);
    Finder finder(view);
    view.push(air.data(), air.size());
    survey result;
    finder.find(last..., result);
    return result.observations;
}

} // namespace gr::drodetect::qa
