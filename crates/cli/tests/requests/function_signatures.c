// UBSan lets the right call through, and traps at the wrong one.
// honours: func_sanitize
// targets: x86-64 x86-32 aarch64 arm32
// clang: -fsanitize=function -fsanitize-trap=function
// main has x86-64 x86-32: ud1
// main has aarch64: brk #21766
#include <signal.h>
#include <unistd.h>

volatile int status = 1;
void trapped(int signal) { _exit(status); }
int identity(int x) { return x; }

int main(void) {
  signal(SIGILL, trapped), signal(SIGTRAP, trapped);
  int (*volatile right)(int) = identity;
  status = right(0);
  void (*volatile wrong)(long, long) = (void (*)(long, long))identity;
  wrong(1, 2);
  return 2;
}
