// Vectorized loops with the masks of AVX-512, in functions that keep to 256 bits.
// targets: x86-64
// needs: avx512vl avx512bw avx512dq
// levels: O3
// clang: -march=x86-64-v4 -Wno-pass-failed
#include "vector_loops.h"
