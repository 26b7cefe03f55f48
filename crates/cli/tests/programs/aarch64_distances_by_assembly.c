// Far branches over inline assembly, whose size is only an estimate: only labels may name the places after it.
// targets: aarch64
#define STEP __asm__ volatile(TIMES_64("yield\n"));
#define SMALL_GAP TIMES_64(STEP)
#define LARGE_GAP TIMES_64(FOUR(FOUR(STEP))) STEP
#include "aarch64_distances.h"
