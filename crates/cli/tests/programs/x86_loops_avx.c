// Vectorized loops where only floats have 256 bits.
// targets: x86-64
// needs: avx
// levels: O3
// clang: -mavx -Wno-pass-failed
#include "vector_loops.h"
