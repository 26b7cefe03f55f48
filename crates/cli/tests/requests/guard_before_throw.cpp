// An exception does not carry a smashed frame past the check.
// honours: sspreq noreturn
// clang: -fstack-protector-all
// dies: 6
#include <unistd.h>

__attribute__((weak)) void fill(char *p, int n) {
  while (n--) static_cast<volatile char *>(p)[n] = 1;
}

struct Cleanup { __attribute__((weak)) ~Cleanup(); };
Cleanup::~Cleanup() {}

__attribute__((noinline)) void throws(int bytes) {
  Cleanup cleanup;
  char buffer[16];
  fill(buffer, bytes);
  throw bytes;
}

int main() {
  int caught = 0;
  try { throws(16); } catch (int bytes) { caught = bytes; }
  if (caught != 16) _exit(1);
  try { throws(28); } catch (int) { _exit(2); }
}
