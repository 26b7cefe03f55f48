// levels: O0 O2 Os
// Switches of every shape pick the same case as a search through their labels.
#include <stdint.h>
#include <stdio.h>

static int failures;
static volatile int taken;

#define CASE(label, target) case label: goto to##target;
#define ENTRY(label, target) {label, target},
#define SWITCH(name, T, CASES, OTHERWISE)                                                   \
  __attribute__((noinline)) static void pick_##name(T x) {                                  \
    switch (x) { CASES(CASE) default: OTHERWISE; }                                          \
    to0: taken = 0; return;                                                                 \
    to1: taken = 1; taken = 1; return;                                                      \
    to2: taken = 2; taken = 2; taken = 2; return;                                           \
    to3: taken += 3; return;                                                                \
    to4: taken ^= 4; return;                                                                \
  }                                                                                         \
  static void check_##name(int reach) {                                                     \
    static const struct { T label; int target; } cases[] = {CASES(ENTRY)};                  \
    enum { COUNT = sizeof cases / sizeof *cases };                                          \
    for (int i = 0; i < COUNT; i++)                                                         \
      for (int step = -reach; step <= reach; step++) {                                      \
        T x = (T)((uint64_t)cases[i].label + step);                                         \
        int expected = 0;                                                                   \
        for (int k = 0; k < COUNT; k++) expected += cases[k].label == x ? cases[k].target : 0; \
        taken = 0;                                                                          \
        pick_##name(x);                                                                     \
        if (taken != expected) failures++, printf("%s at %lld\n", #name, (long long)x);     \
      }                                                                                     \
  }

#define TABLE(X) X(1, 1) X(2, 2) X(3, 3) X(5, 4) X(6, 1) X(7, 1) X(9, 2)
#define NEGATIVE(X) X(-4, 1) X(-3, 2) X(-1, 3) X(0, 4) X(2, 1) X(127, 2) X(-128, 3)
#define BITS(X) X(9, 1) X(10, 1) X(13, 1) X(31, 1)
#define HIGH_BITS(X) X(100, 1) X(102, 2) X(104, 1) X(105, 3) X(110, 2) X(120, 1) X(131, 2) X(163, 1)
#define FULL_BITS(X) X(40, 1) X(41, 2) X(42, 1) X(43, 2) X(44, 1) X(45, 2)
#define RANGES(X) X(10, 1) X(11, 1) X(12, 1) X(500, 2) X(501, 2) X(INT32_MAX, 3) X(INT32_MAX - 1, 3) X(INT32_MIN, 4)
#define MIXED(X) TABLE(X) HIGH_BITS(X) X(1000, 4) X(2000, 3) X(5001, 1) X(5002, 2) X(5003, 3) X(5004, 4) X(-9000, 2)
#define WIDE(X) X(INT64_MIN, 1) X(INT64_MAX, 2) X(1ll << 32, 3) X((1ll << 32) + 1, 4) X((1ll << 32) + 2, 1) \
  X((1ll << 32) + 4, 2) TABLE(X)
#define BYTES(X) X(0, 1) X(1, 2) X(2, 3) X(3, 4) X(128, 1) X(252, 4) X(253, 3) X(254, 2) X(255, 1)

SWITCH(table, unsigned, TABLE, goto to0)
SWITCH(negative, signed char, NEGATIVE, goto to0)
SWITCH(bits, int, BITS, goto to0)
SWITCH(high_bits, short, HIGH_BITS, goto to0)
SWITCH(full_bits, int, FULL_BITS, goto to0)
SWITCH(ranges, int32_t, RANGES, goto to0)
SWITCH(mixed, int, MIXED, goto to0)
SWITCH(wide, int64_t, WIDE, goto to0)
SWITCH(bytes, unsigned char, BYTES, goto to0)
SWITCH(total, int, MIXED, __builtin_unreachable())
SWITCH(total_bits, int, HIGH_BITS, __builtin_unreachable())

int main(void) {
  check_table(70), check_negative(70), check_bits(70), check_high_bits(70), check_full_bits(70);
  check_ranges(70), check_mixed(70), check_wide(70), check_bytes(70), check_total(0), check_total_bits(0);
  return failures != 0;
}
