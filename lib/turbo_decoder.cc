#include <gnuradio/drodetect/turbo_decoder.h>

#include <algorithm>
#include <array>
#include <stdexcept>

namespace gr::drodetect
{
namespace
{

constexpr int states = 8, tail_steps = 3;
constexpr float impossible = -1e30f;
// Max-log-MAP overrates its own findings.
constexpr float extrinsic_scale = 0.75f;

using metrics = std::array<float, states>;

//! A step of the encoder. The state holds the delays, newest in bit 0, and `fed` enters them.
struct branch {
    constexpr branch(int state, int fed)
        : input((fed ^ state >> 1 ^ state >> 2) & 1), parity((fed ^ state ^ state >> 2) & 1),
          next((state << 1 | fed) % states)
    {
    }
    int input, parity, next;
};

//! What one encoder's parity adds to `data`. Both end with the encoder's tail.
std::vector<float> extrinsic(const std::vector<float>& data, const std::vector<float>& parity)
{
    const int steps = data.size();
    metrics zero_state;
    zero_state.fill(impossible);
    zero_state[0] = 0;

    std::vector<metrics> forward(steps + 1, zero_state);
    for (int i = 0; i < steps; i++) {
        forward[i + 1].fill(impossible);
#pragma GCC unroll 16
        for (int path = 0; path < 2 * states; path++) {
            const branch step(path / 2, path % 2);
            const float metric = forward[i][path / 2] - forward[i][0] - (step.input ? data[i] : 0) -
                                 (step.parity ? parity[i] : 0);
            forward[i + 1][step.next] = std::max(forward[i + 1][step.next], metric);
        }
    }
    std::vector<float> result(steps);
    metrics backward = zero_state;
    for (int i = steps - 1; i >= 0; i--) {
        metrics earlier;
        earlier.fill(impossible);
        float best[2] = {impossible, impossible};
#pragma GCC unroll 16
        for (int path = 0; path < 2 * states; path++) {
            const branch step(path / 2, path % 2);
            const float rest = backward[step.next] - backward[0] - (step.parity ? parity[i] : 0);
            best[step.input] = std::max(best[step.input], forward[i][path / 2] + rest);
            earlier[path / 2] = std::max(earlier[path / 2], rest - (step.input ? data[i] : 0));
        }
        result[i] = extrinsic_scale * (best[0] - best[1]);
        backward = earlier;
    }
    return result;
}

} // namespace

std::vector<std::uint8_t> turbo_decode(const std::vector<float>& soft,
                                       const std::vector<int>& interleaver, int iterations)
{
    const int bits = interleaver.size();
    if (int(soft.size()) != 3 * bits + 4 * tail_steps ||
        std::any_of(interleaver.begin(), interleaver.end(),
                    [&](int bit) { return bit < 0 || bit >= bits; }))
        throw std::invalid_argument("the soft bits and the interleaver do not fit each other");

    std::vector<float> data[2], parity[2], belief(bits), learned[2];
    for (int encoder = 0; encoder < 2; encoder++) {
        data[encoder] = parity[encoder] = learned[encoder] = std::vector<float>(bits + tail_steps);
        for (int i = 0; i < bits; i++)
            parity[encoder][i] = soft[3 * i + 1 + encoder];
        for (int i = 0; i < tail_steps; i++) {
            data[encoder][bits + i] = soft[3 * bits + 2 * (tail_steps * encoder + i)];
            parity[encoder][bits + i] = soft[3 * bits + 2 * (tail_steps * encoder + i) + 1];
        }
    }
    for (int i = 0; i < bits; i++)
        belief[i] = soft[3 * i];
    for (int pass = 0; pass < 2 * iterations; pass++) {
        const int encoder = pass % 2;
        const auto bit = [&](int step) { return encoder ? interleaver[step] : step; };
        for (int i = 0; i < bits; i++)
            data[encoder][i] = belief[bit(i)] - learned[encoder][i];
        learned[encoder] = extrinsic(data[encoder], parity[encoder]);
        for (int i = 0; i < bits; i++)
            belief[bit(i)] = data[encoder][i] + learned[encoder][i];
    }
    std::vector<std::uint8_t> decided(bits);
    std::transform(belief.begin(), belief.end(), decided.begin(), [](float b) { return b < 0; });
    return decided;
}

} // namespace gr::drodetect
