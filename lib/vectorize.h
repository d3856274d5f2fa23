#pragma once

// Builds a loop for AVX2 as well, chosen at load time. For fused loops that VOLK has no kernel for.
#if defined(__x86_64__) && defined(__GNUC__) && !defined(__clang__)
#define DRODETECT_VECTORIZE __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define DRODETECT_VECTORIZE
#endif
