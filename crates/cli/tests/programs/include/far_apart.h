/* Code that reaches large and small variables, constants and functions, wherever the linker has put them. */

#include "check.h"

static char huge[1 << 20];
int table[1 << 15] = {1, 2, 3};
const short constants[1 << 16] = {[9] = 9};
char *const pointers[1 << 14] = {[5] = huge + 5};
static int small = 4;
__thread int own = 6;
extern char **environ;
extern int absent __attribute__((weak));

OPAQUE double scaled(double value) { return -value * 1.25; }

OPAQUE int choose(int index) {
  switch (index) {
    case 0: return huge[small];
    case 1: return table[small - 2];
    case 2: return constants[index + 7];
    case 3: return *pointers[index + 2];
    case 4: return own;
    default: return abs(index);
  }
}

OPAQUE int forward(int index) { return choose(index + 1); }

int main(void) {
  huge[4] = 11, huge[5] = 12, huge[HIDE(int, sizeof huge - 1)] = 13;
  CHECK(choose(0) == 11 && forward(0) == 3 && choose(2) == 9 && choose(3) == 12 && choose(4) == 6 && choose(-9) == 9);
  CHECK(huge[sizeof huge - 1] == 13 && scaled(small++) == -5 && environ && !&absent);
  CHECK(HIDE(uintptr_t, table) >> 32 != HIDE(uintptr_t, main) >> 32);
}
