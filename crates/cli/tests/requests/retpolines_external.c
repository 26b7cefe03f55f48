// The program brings its own thunks.
// targets: x86-64
// clang: -mretpoline-external-thunk
// * lacks: __llvm_retpoline
// apply has: call __x86_indirect_thunk_r11

__asm__(".text; __x86_indirect_thunk_r11: jmp *%r11");

#include "indirect_branches.h"
