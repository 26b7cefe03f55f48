// The intrinsics that read or change the processor's state.
// targets: aarch64
// clang: -march=armv8.5-a+rng

#include <arm_acle.h>
#include <arm_neon.h>

#include "check.h"

enum { SATURATED = 1 << 27, UPWARD = 1 << 22 };

int main(void) {
  uint64_t first, second;
  CHECK(__rndr(&first) == 0 && __rndrrs(&second) == 0 && first != second);
  __yield();
  __pldx(1, 1, 1, &first);
  extern uint64_t get_status(void) __asm__("llvm.aarch64.get.fpsr"), get_control(void) __asm__("llvm.aarch64.get.fpcr");
  extern void set_status(uint64_t) __asm__("llvm.aarch64.set.fpsr"), set_control(uint64_t) __asm__("llvm.aarch64.set.fpcr");
  set_status(0);
  CHECK(HIDE(int32_t, vqadds_s32(HIDE(int32_t, 1), 2)) == 3 && !(get_status() & SATURATED));
  CHECK(HIDE(int32_t, vqadds_s32(HIDE(int32_t, INT32_MAX), 2)) == INT32_MAX && get_status() & SATURATED);
  set_control(get_control() | UPWARD);
  CHECK(__builtin_flt_rounds() == 2);
}
