// Position-independent code in the large model.
// targets: x86-64
// clang: -mcmodel=large -fPIC
// link: -Wl,--section-start=.lbss=0x200000000,--section-start=.lrodata=0x300000000,--section-start=.ldata=0x400000000

#include "far_apart.h"
