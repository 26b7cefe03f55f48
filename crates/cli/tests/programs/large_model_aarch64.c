// The large model reaches data that is further away than `adrp` does.
// targets: aarch64
// clang: -mcmodel=large -fno-pic -fdata-sections
// subzero: --relocation-model static
// link: -no-pie -Wl,--section-start=far=0x400000000

int table[1 << 15] __attribute__((section("far")));

#include "far_apart.h"
