// clang: -fstack-protector-strong
// A function that overruns its buffer never returns, and one that stays within it does.
#include <stdlib.h>

static volatile int overrun;

void __stack_chk_fail(void) { exit(overrun ? 0 : 1); }

__attribute__((noinline)) static void fill(volatile char *buffer, int count) {
  for (int i = 0; i < count; i++) buffer[i] = 'x';
}

__attribute__((noinline)) static int use_buffer(void) {
  char buffer[32];
  fill(buffer, sizeof buffer + overrun);
  return buffer[3];
}

int main(void) {
  if (use_buffer() != 'x') return 2;
  overrun = 24;
  use_buffer();
  return 3;
}
