// __builtin_longjmp leaves several frames, through a copy of the buffer.
// except: mips32 aarch64
#include "check.h"

static void *buffer[5];

__attribute__((noinline)) static void leave(int depth) {
  void *copy[5];
  if (depth) leave(depth - 1);
  __builtin_memcpy(copy, buffer, sizeof copy);
  __builtin_longjmp(copy, 1);
}

int main(int count, char **arguments) {
  volatile int passes = 0;
  int kept = count * 7;
  if (__builtin_setjmp(buffer) == 0) {
    passes = passes + 1;
    leave(3);
  }
  CHECK(passes == 1 && kept == 7);
  return 0;
}
