// Single-instruction atomics, signed return addresses, marked branch targets and stack probes.
// targets: aarch64
// clang: -march=armv8.1-a -mbranch-protection=standard -fstack-clash-protection
#include <setjmp.h>
#include <string.h>
#include <unwind.h>

#include "check.h"

#define ATOMICS(type) do { \
    static type cell = -100; \
    type expected = 3; \
    CHECK(__atomic_fetch_add(&cell, 7, __ATOMIC_RELAXED) == (type)-100); \
    CHECK(__atomic_fetch_sub(&cell, 3, __ATOMIC_ACQUIRE) == (type)-93); \
    CHECK(__atomic_fetch_and(&cell, 0x7e, __ATOMIC_RELEASE) == (type)-96); \
    CHECK(__atomic_fetch_or(&cell, 5, __ATOMIC_ACQ_REL) == 0x20); \
    CHECK(__atomic_fetch_xor(&cell, 6, __ATOMIC_SEQ_CST) == 0x25); \
    CHECK(__atomic_fetch_nand(&cell, 3, __ATOMIC_SEQ_CST) == 0x23); \
    CHECK(__atomic_fetch_max(&cell, 9, __ATOMIC_SEQ_CST) == (type)-4); \
    CHECK(__atomic_fetch_min(&cell, -8, __ATOMIC_SEQ_CST) == ((type)-1 < 0 ? 9 : (type)-4)); \
    CHECK(!__atomic_compare_exchange_n(&cell, &expected, 1, 0, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)); \
    CHECK(expected == (type)-8); \
    CHECK(__atomic_compare_exchange_n(&cell, &expected, 1, 0, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)); \
    CHECK(__atomic_exchange_n(&cell, 2, __ATOMIC_SEQ_CST) == 1 && cell == 2); \
  } while (0)

static _Unwind_Reason_Code count_frame(struct _Unwind_Context *context, void *count) {
  ++*(int *)count;
  return _URC_NO_REASON;
}

OPAQUE int frames_above(char *memory, size_t size) {
  int count = 0;
  memset(memory, 1, size);
  _Unwind_Backtrace(count_frame, &count);
  return count;
}

OPAQUE int through_large_frame(void) {
  char memory[100000];
  return frames_above(memory, sizeof memory);
}

OPAQUE int through_dynamic_frame(size_t size) {
  _Alignas(256) char aligned[5000];
  char memory[size];
  CHECK(HIDE(uintptr_t, aligned) % 256 == 0);
  return frames_above(aligned, sizeof aligned) + frames_above(memory, size);
}

OPAQUE void *caller(void) { return __builtin_return_address(0); }

OPAQUE int tail_call(int (*function)(void)) { return function(); }

static jmp_buf back;

int main(void) {
  ATOMICS(int8_t);
  ATOMICS(uint16_t);
  ATOMICS(int32_t);
  ATOMICS(uint64_t);

  char byte;
  int depth = frames_above(&byte, 1) + 1;
  CHECK(through_large_frame() == depth && through_dynamic_frame(70001) == 2 * depth);
  CHECK(tail_call(through_large_frame) >= depth);
  CHECK((uintptr_t)caller() - (uintptr_t)main < 100000);
  if (setjmp(back) == 0) longjmp(back, 1);
}
