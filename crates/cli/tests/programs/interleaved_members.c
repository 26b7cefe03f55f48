// Vectorized loops over structs of two to four members, beside the same loops unvectorized.
// targets: aarch64
// levels: O3

#include <string.h>

#include "check.h"

enum { N = 83 };

#define LOOPS(name, pragma, T, members) \
  OPAQUE void name(T *restrict out, T *restrict sums, const T *restrict in, int count) { \
    _Pragma(pragma) for (int i = 0; i < count; i++) sums[i] = in[members * i] - 3 * in[members * i + members - 1]; \
    _Pragma(pragma) for (int i = 0; i < count; i++) \
      for (int member = 0; member < members; member++) out[members * i + member] = in[members * i + (member + 1) % members] + sums[i] * member; \
  }

#define CASE(T, members, width) \
  LOOPS(vector_##T##members, width, T, members) \
  LOOPS(scalar_##T##members, "clang loop vectorize(disable) unroll(disable)", T, members) \
  __attribute__((constructor, optnone)) static void compare_##T##members(void) { \
    static T in[4 * N], out[2][4 * N], sums[2][N]; \
    for (int i = 0; i < 4 * N; i++) in[i] = rand() % 100; \
    vector_##T##members(out[0], sums[0], in, N); \
    scalar_##T##members(out[1], sums[1], in, N); \
    CHECK(!memcmp(out[0], out[1], sizeof *out) && !memcmp(sums[0], sums[1], sizeof *sums)); \
  }

CASE(char, 2, "clang loop vectorize_width(16)")
CASE(char, 3, "clang loop vectorize_width(8)")
CASE(short, 3, "clang loop vectorize_width(16)")
CASE(int, 4, "clang loop vectorize_width(4)")
CASE(float, 2, "clang loop vectorize_width(16)")
CASE(double, 3, "clang loop vectorize_width(2)")

typedef int ints __attribute__((vector_size(16), aligned(4)));

// One pointer walks down the column.
OPAQUE ints sum_column(const int rows[][24], long column, long count) {
  ints sum = {0};
#pragma clang loop unroll(disable)
  for (long row = 0; row < count; row++) sum += *(const ints *)&rows[row][column] * *(const ints *)&rows[row][column + 5];
  return sum;
}

int main(void) {
  static int rows[9][24];
  int expected = 0;
  for (int i = 0; i < 9 * 24; i++) rows[i / 24][i % 24] = rand() % 100;
  for (int row = 0; row < 9; row++) expected += rows[row][9] * rows[row][14];
  CHECK(sum_column(rows, 7, 9)[2] == expected);
}
