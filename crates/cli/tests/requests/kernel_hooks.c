// A function calls __fentry__ before its prologue, can be redirected, and returns through the program's thunk.
// targets: x86-64 x86-32
// honours: fentry-call patchable-function fn_ret_thunk_extern
// clang: -pg -mfentry -fms-hotpatch -mfunction-return=thunk-extern -fno-pic
// subzero: --relocation-model static
// link: -no-pie
// twice has: xchg %ax, %ax call __fentry__

#include "check.h"

volatile int entries, returns;

__asm__(".text; __fentry__: incl entries; ret; __x86_return_thunk: incl returns; ret");

OPAQUE int twice(int value) { return 2 * value; }

int main(void) { CHECK(twice(4) == 8 && entries == 2 && returns == 1); }
