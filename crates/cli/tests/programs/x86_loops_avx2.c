// Vectorized loops at 256 bits, with gathers.
// targets: x86-64 x86-32
// needs: avx2 fma bmi2
// levels: O3
// clang: -march=skylake -Wno-pass-failed
#include "vector_loops.h"
