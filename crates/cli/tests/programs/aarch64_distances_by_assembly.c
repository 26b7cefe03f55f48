// Far branches over inline assembly. In text its size is only an estimate, of 16 bytes for each statement: so only
// labels may name the places after it. The true size is a little less, and needs the same branches.
// targets: aarch64
// levels: O2
#define STEP __asm__ volatile(TIMES_64(".inst 0xd503201f, 0xd503201f, 0xd503201f, 0xd503201f\n") "yield");
#define SMALL_GAP TIMES_64(STEP)
#define LARGE_GAP TIMES_64(FOUR(FOUR(STEP))) STEP
#include "aarch64_distances.h"
