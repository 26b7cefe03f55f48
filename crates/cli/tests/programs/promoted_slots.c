// levels: O0
// Variables keep their values when they move from the stack to registers, and their loops are rewritten.
#include <setjmp.h>
#include <stdint.h>
#include <string.h>

#define EXPECT(condition) if (!(condition)) return __LINE__

struct Pair { int32_t low, high; };
struct Mixed { char tag; double weight; short parts[3]; float ratio; };
union Pun { float real; uint32_t bits; uint8_t bytes[4]; };

static struct Pair swapped(struct Pair pair) {
  struct Pair result = {pair.high, pair.low};
  return result;
}

static double copied(const struct Mixed *input, struct Mixed *output) {
  struct Mixed first = *input, second, zero = {0};
  first.parts[1] += 5;
  second = first;
  second.tag += zero.tag + 1;
  memmove(&second.parts[1], &second.parts[0], 4);
  *output = second;
  return second.weight + zero.weight;
}

static uint32_t punned(float real, int flip) {
  union Pun pun;
  pun.real = real;
  if (flip) pun.bytes[3] ^= 0x80;
  return pun.bits;
}

static int rotated(int rounds) {
  int a = 1, b = 2, c = 3, last;
  for (int i = 0; i < rounds && a != 99; i++) {
    if (i > 0) c += last;
    int first = a;
    last = a = b, b = c, c = first;
  }
  return a * 10000 + b * 100 + c;
}

static int tangled(int n) {
  int sum = 0;
  if (n & 1) goto odd;
even:
  sum += n--;
  if (n < 0) return sum;
odd:
  sum += 2 * n--;
  if (n >= 0) goto even;
  return sum;
}

static int aliased(int *first, int *second) {
  int before = *first;
  *second = before + 1;
  if (before > 0) *first += *second;
  return *first + before;
}

// Neither the division nor the load may run before the loop, which may not run at all.
static int guarded(int count, int divisor, const int *cell) {
  int sum = 0;
  for (int i = 0; i < count; i++) sum += 100 / divisor + *cell + count * divisor;
  return sum;
}

static int escaped(void) {
  int cells[2] = {1, 2}, *cursor = cells, **handle = &cursor;
  ++*handle;
  *cursor += 40;
  return cells[1];
}

static jmp_buf buffer;
static int jumped(void) {
  volatile int visits = 0;
  if (setjmp(buffer) < 3) longjmp(buffer, ++visits);
  return visits;
}

int main(void) {
  struct Pair pair = swapped((struct Pair){-1, 7});
  EXPECT(pair.low == 7 && pair.high == -1);
  struct Mixed input = {'a', 2.5, {1, 2, 3}, 0.5f}, output;
  EXPECT(copied(&input, &output) == 2.5 && output.tag == 'b' && output.ratio == 0.5f);
  EXPECT(output.parts[0] == 1 && output.parts[1] == 1 && output.parts[2] == 7);
  EXPECT(punned(1.0f, 0) == 0x3f800000 && punned(1.0f, 1) == 0xbf800000);
  EXPECT(rotated(0) == 10203 && rotated(3) == 30503);
  EXPECT(tangled(4) == 14 && tangled(3) == 10);
  int cell = 3, other = 0;
  EXPECT(aliased(&cell, &cell) == 11 && aliased(&cell, &other) == 25);
  EXPECT(guarded(0, 0, 0) == 0 && guarded(2, 5, &other) == 78);
  EXPECT(escaped() == 42 && jumped() == 3);
  return 0;
}
