#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace gr::drodetect
{

//! Decodes 802.11's convolutional code: rate 1/2, generators 133 and 171, from state zero.
class viterbi
{
public:
    static constexpr int states = 64;

    void reset();
    //! Two soft bits a step, positive for a one.
    void push(const float* soft, int steps);
    //! The likeliest bits so far, one in each byte. Unless the code was flushed, distrust the last.
    std::vector<std::uint8_t> bits(int count, bool flushed) const;

private:
    std::array<float, states> d_metrics;
    std::vector<std::uint8_t> d_choices;
    int d_steps = 0;
};

} // namespace gr::drodetect
