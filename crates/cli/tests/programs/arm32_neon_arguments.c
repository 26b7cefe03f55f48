// The same calls with NEON.
// targets: arm32
// clang: -mfpu=neon
// peer: -O1 -DPEER
#include "arm32_vector_arguments.c"
