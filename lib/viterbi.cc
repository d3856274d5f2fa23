#include "viterbi.h"
#include "vectorize.h"

#include <algorithm>

namespace gr::drodetect
{
namespace
{

constexpr int states = viterbi::states, half = states / 2;

//! What a generator sends when a zero enters each state of the lower half. The newest bit is bit 0.
constexpr std::array<float, half> signs_of(int taps)
{
    std::array<float, half> signs{};
    for (int state = 0; state < half; state++)
        signs[state] = __builtin_parity(2 * state & taps) ? 1 : -1;
    return signs;
}

constexpr auto first_signs = signs_of(0b1101101), second_signs = signs_of(0b1001111);

// Both generators tap the newest and the oldest bit, so a butterfly's branches differ only in sign.
DRODETECT_VECTORIZE
void advance(float* __restrict metrics, std::uint8_t* __restrict choices, const float* soft,
             int steps)
{
    for (int step = 0; step < steps; step++, choices += states, soft += 2) {
        float zero[half], one[half];
        for (int state = 0; state < half; state++) {
            const float branch = soft[0] * first_signs[state] + soft[1] * second_signs[state];
            const float low = metrics[state], high = metrics[state + half];
            zero[state] = std::max(low + branch, high - branch);
            one[state] = std::max(low - branch, high + branch);
            choices[state] = high - branch > low + branch;
            choices[state + half] = high + branch > low - branch;
        }
        for (int state = 0; state < half; state++) {
            metrics[2 * state] = zero[state];
            metrics[2 * state + 1] = one[state];
        }
    }
}

} // namespace

void viterbi::reset()
{
    d_metrics.fill(-1e30f);
    d_metrics[0] = 0;
    d_steps = 0;
}

void viterbi::push(const float* soft, int steps)
{
    d_choices.resize(std::max<std::size_t>(d_choices.size(), (d_steps + steps) * states));
    advance(d_metrics.data(), &d_choices[d_steps * states], soft, steps);
    d_steps += steps;
}

std::vector<std::uint8_t> viterbi::bits(int count, bool flushed) const
{
    std::vector<std::uint8_t> decided(d_steps);
    int state =
        flushed ? 0 : std::max_element(d_metrics.begin(), d_metrics.end()) - d_metrics.begin();
    for (int step = d_steps - 1; step >= 0; step--) {
        decided[step] = state % 2;
        state = state / 2 + half * d_choices[step * states + state % 2 * half + state / 2];
    }
    decided.resize(count);
    return decided;
}

} // namespace gr::drodetect
