// honours: Dwarf_Version dbg llvm.dbg.cu prof
// clang: -gline-tables-only
// main has: .loc
#include <stdlib.h>

int main(int count, char **words) {
  if (__builtin_expect(count > 1, 0)) return atoi(words[1]);
}
