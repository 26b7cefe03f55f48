// Branches, jump tables and label addresses beyond the reach of one instruction. `SMALL_GAP` is more than 32 KiB
// of code, and `LARGE_GAP` more than 1 MiB.
#include "check.h"

#define FOUR(x) x x x x
#define TIMES_64(x) FOUR(FOUR(FOUR(x)))

static volatile long steps;

OPAQUE long by_bit(long number) {
  while (number & 4) {
    SMALL_GAP
    steps++;
    number += 1;
  }
  if (number >= 0) { SMALL_GAP }
  return number;
}

OPAQUE int every_way(int way, long number) {
  void *volatile onward = number ? &&late : &&early;
  int sum = 0;
early:
  steps++;
  switch (way) {
  case 0: if (number == 0) goto late; break;
  case 1: if (number & 1L << 40) goto late; break;
  case 2: if (number > 7) goto late; break;
  case 3: way = 2; goto *onward;
  case 4: sum = HIDE(int, 50); goto late;
  }
  LARGE_GAP
  sum += HIDE(int, 100);
  if (way == 5) {
    way = 0;
    goto early;
  }
late:
  steps++;
  return sum + 1;
}

int main(void) {
  CHECK(by_bit(5) == 8 && by_bit(-8) == -8 && steps == 3);
  CHECK(every_way(0, 0) == 1 && every_way(0, 1) == 101);
  CHECK(every_way(1, 1L << 40) == 1 && every_way(1, 1) == 101);
  CHECK(every_way(2, 8) == 1 && every_way(2, 7) == 101);
  CHECK(every_way(3, 1) == 1 && every_way(3, 0) == 101);
  CHECK(every_way(4, 0) == 51 && every_way(5, 0) == 101 && every_way(5, 1) == 201);
}
