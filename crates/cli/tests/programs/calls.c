// The calling convention, against gcc's in both directions.
// with: calls_by_gcc.c
#define OWN(name) our_##name
#define OTHER(name) gcc_##name
#include "calls.h"

void gcc_call_the_other(void);

int main(void) {
    our_call_the_other();
    gcc_call_the_other();
}
