// No call or jump is indirect: each goes through a thunk that the object defines.
// targets: x86-64 x86-32
// honours: indirect_branch_cs_prefix
// clang: -mretpoline -mindirect-branch-cs-prefix -fno-plt
// * lacks: call *
// * lacks: jmp *
// apply has x86-64: .byte 0x2e call __llvm_retpoline_r11
// main has x86-32: call __llvm_retpoline_edi

#include "indirect_branches.h"
