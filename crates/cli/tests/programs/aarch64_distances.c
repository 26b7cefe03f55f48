// Far branches over real code: each step is about ten instructions.
// targets: aarch64
// levels: O0
static char *volatile cells;
static char cell[8];
__attribute__((constructor)) static void aim(void) { cells = cell - 0x12345678; }

#define STEP *(volatile long *)(cells + 0x12345678) = 0x1122334455667788;
#define SMALL_GAP TIMES_64(FOUR(FOUR(STEP)))
#define LARGE_GAP TIMES_64(TIMES_64(FOUR(STEP STEP)))
#include "aarch64_distances.h"
