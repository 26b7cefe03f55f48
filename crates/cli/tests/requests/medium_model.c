// Variables above the threshold lie gigabytes away, and the others are still reached directly.
// targets: x86-64
// honours: Code_Model Large_Data_Threshold
// clang: -mcmodel=medium -mlarge-data-threshold=4096
// link: -Wl,--section-start=.lbss=0x200000000,--section-start=.lrodata=0x300000000,--section-start=.ldata=0x400000000
// main has: small(%rip)

#include "far_apart.h"
