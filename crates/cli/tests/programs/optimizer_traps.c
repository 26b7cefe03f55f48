// What the optimizer must leave alone: accesses that overlap, loads and divisions that a loop may never reach, and
// checks that only seem to repeat.
// levels: raw
#include <limits.h>
#include <setjmp.h>
#include <string.h>

#include "check.h"

int original[2];
extern int renamed[2] __attribute__((alias("original")));

OPAQUE int through_alias(void) {
    original[0] = 1;
    renamed[0] = 2;
    return original[0];
}

struct Table {
    int count;
    int cells[4];
    int last;
};

OPAQUE int indexed(struct Table *table, unsigned char up, int down) {
    table->count = table->last = 1;
    ((int *)table)[up] = 2;
    int last = table->last;
    ((int *)table + 5)[down] = 3;
    return 10 * last + table->count;
}

OPAQUE unsigned partly_overwritten(unsigned *word) {
    *word = 0x01010101;
    memset((char *)word + 1, 2, 1);
    return *word;
}

OPAQUE int guarded(const int *cells, int count, int stop, int divisor) {
    int total = 0;
    for (int i = 0; i < count; i++) {
        if (i == stop) break;
        total += *cells + 100 / divisor;
    }
    return total;
}

OPAQUE int written_in_loop(int *cells, int *step) {
    for (int i = 0; i < 4; i++) cells[i] += *step;
    return cells[3];
}

OPAQUE int signed_then_unsigned(int i, int n) { return i < n ? (unsigned)i < (unsigned)n : -1; }

OPAQUE int wraps(unsigned from, const char *bytes) {
    int total = 0;
    for (unsigned i = from; i != 2; i++) total += bytes[(unsigned char)i];
    return total;
}

OPAQUE int swapped_in_header(int a, int b, int rounds) {
    while (rounds-- > 0) {
        int old = a;
        a = b;
        b = old;
    }
    return 10 * a + b;
}

static jmp_buf buffer;
static void jump(void) { longjmp(buffer, 1); }

int main(void) {
    static char bytes[256] = {1, 2, [255] = 4};
    struct Table table;
    unsigned word;
    int cells[4] = {1, 1, 1, 1};
    CHECK(through_alias() == 2 && indexed(&table, 5, -5) == 23 && partly_overwritten(&word) == 0x01010201);
    CHECK(guarded(NULL, 0, 1, 0) == 0 && guarded(NULL, 5, 0, 0) == 0 && guarded(cells, 5, 2, 50) == 6);
    CHECK(written_in_loop(cells, cells + 1) == 3);
    CHECK(signed_then_unsigned(-1, 1) == 0 && signed_then_unsigned(0, 1) == 1);
    CHECK(wraps(UINT_MAX, bytes) == 7 && swapped_in_header(1, 2, 3) == 21 && swapped_in_header(1, 2, 0) == 12);

    volatile int visits = 0;
    setjmp(buffer);
    if (++visits == 1) jump();
    CHECK(visits == 2);
    return 0;
}
