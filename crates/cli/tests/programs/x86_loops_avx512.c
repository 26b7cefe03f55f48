// Vectorized loops at 512 bits.
// targets: x86-64 x86-32
// needs: avx512vl avx512vbmi2 avx512bitalg avx512vpopcntdq
// levels: O3
// clang: -march=icelake-server -mprefer-vector-width=512 -Wno-pass-failed
#include "vector_loops.h"
