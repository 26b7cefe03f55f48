// Inline assembly: each kind of constraint, the operand modifiers, clobbers, asm goto and a module's own.
// targets: aarch64
#include <arm_neon.h>

#include "check.h"

__asm__(".text\n.globl triple\n.type triple, @function\n.p2align 2\ntriple: add x0, x0, x0, lsl #1\nret\n");
long triple(long);

OPAQUE long process_id(void) {
  register long number __asm__("x8") = 172;
  register long result __asm__("x0");
  __asm__ volatile("svc #0" : "=r"(result) : "r"(number) : "memory");
  return result;
}

OPAQUE int is_below(unsigned a, unsigned b) {
  int below;
  __asm__("cmp %w1, %w2" : "=@cclo"(below) : "r"(a), "r"(b));
  return below;
}

OPAQUE int sign(long value) {
  __asm__ goto("tbnz %0, #63, %l1\ncbz %0, %l2" : : "r"(value) : : negative, zero);
  return 1;
negative:
  return -1;
zero:
  return 0;
}

OPAQUE long survives_clobbers(long value) {
  __asm__ volatile("mov x0, #1\nmov x19, #2\nmov x30, #3\nmovi v8.2d, #0" : : : "x0", "x19", "x30", "v8", "cc");
  return value;
}

int getpid(void);

int main(void) {
  long sum = HIDE(long, 40);
  __asm__("add %0, %0, %1 // a comment" : "+r"(sum) : "I"(2));
  CHECK(sum == 42);

  unsigned early;
  __asm__("mov %w0, #1\nadd %w0, %w0, %w1\nadd %w0, %w0, %w2" : "=&r"(early) : "r"(HIDE(int, 5)), "rZ"(0));
  CHECK(early == 6);

  int cells[3] = {1, 2, 3}, loaded;
  __asm__("ldar %w0, %1" : "=r"(loaded) : "Q"(cells[2]));
  __asm__("str %w1, %0" : "=m"(cells[1]) : "r"(loaded));
  CHECK(loaded == 3 && cells[1] == 3);

  double root;
  __asm__("fsqrt %d0, %d1" : "=w"(root) : "w"(HIDE(double, 6.25)));
  CHECK(root == 2.5);

  int16x8_t lanes = vdupq_n_s16(HIDE(short, 7));
  __asm__("mul %0.8h, %0.8h, %1.h[3]" : "+w"(lanes) : "x"(vdupq_n_s16(HIDE(short, 3))));
  CHECK(vaddvq_s16(lanes) == 8 * 21);

  CHECK(triple(5) == 15 && process_id() == getpid() && survives_clobbers(9) == 9);
  CHECK(is_below(1, -1u) == 1 && is_below(2, 2) == 0);
  CHECK(sign(-5) == -1 && sign(0) == 0 && sign(5) == 1);
}
