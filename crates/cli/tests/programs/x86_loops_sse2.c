// Vectorized loops with the baseline's registers.
// targets: x86-64
// levels: O3
// clang: -msse2 -Wno-pass-failed
#include "vector_loops.h"
