// honours: nonlazybind RtLibUseGOT
// targets: x86-64 aarch64
// clang: -fno-plt
// * lacks: @PLT
// * lacks aarch64: bl strtol
// * lacks aarch64: bl memset
#include <stdlib.h>

char bytes[1000];
__attribute__((weak)) int onward(const char *text) { return system(text); }

int main(int count, char **words) {
  __builtin_memset(bytes, '7', count);
  return strtol(bytes, 0, 10) != 7 || !onward(0);
}
