#pragma once

#include <complex>

// Builds a loop for AVX2 as well, chosen at load time. For fused loops that VOLK has no kernel for.
#if defined(__x86_64__) && defined(__GNUC__) && !defined(__clang__)
#define DRODETECT_VECTORIZE __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define DRODETECT_VECTORIZE
#endif

namespace gr::drodetect
{

//! For sums across lanes, of which compilers make poor work. Pass it by reference, as the ABI for
//! passing it by value depends on AVX.
using lanes = float __attribute__((vector_size(32), may_alias, aligned(4)));
constexpr int lane_count = sizeof(lanes) / sizeof(float);

inline lanes* as_lanes(void* values) { return static_cast<lanes*>(values); }
inline const lanes* as_lanes(const void* values) { return static_cast<const lanes*>(values); }
inline float* as_floats(std::complex<float>* values) { return reinterpret_cast<float*>(values); }

//! Adds neighbouring lanes: in each half, two sums from `a`, then two from `b`.
[[gnu::always_inline]] inline void add_pairs(lanes& a, const lanes& b)
{
    a = __builtin_shufflevector(a, b, 0, 2, 8, 10, 4, 6, 12, 14) +
        __builtin_shufflevector(a, b, 1, 3, 9, 11, 5, 7, 13, 15);
}

} // namespace gr::drodetect
