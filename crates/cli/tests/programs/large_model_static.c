// Static code in the large model, which the option asks for.
// targets: x86-64
// clang: -fno-pic
// subzero: --code-model large --relocation-model static
// link: -no-pie -Wl,--section-start=.lbss=0x200000000,--section-start=.lrodata=0x300000000,--section-start=.ldata=0x400000000

#include "far_apart.h"
