// The same jumps, with the code for marked branch targets and a shadow stack.
// targets: x86-64 x86-32
// levels: O2
// clang: -fcf-protection
// peer: -O2 -DPEER
#include "builtin_jumps.c"
