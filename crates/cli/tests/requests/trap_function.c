// honours: trap-func-name
// clang: -ftrap-function=on_trap -fsanitize=signed-integer-overflow -fsanitize-trap=all
// * lacks: ud2
#include <setjmp.h>

jmp_buf place;
volatile int largest = 0x7fffffff, traps;
void on_trap(void) { traps++, longjmp(place, 1); }

int main(void) {
  if (!setjmp(place)) __builtin_trap();
  if (!setjmp(place)) largest++;
  return traps != 2;
}
