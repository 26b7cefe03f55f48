// targets: arm32
// Offsets, addends and label addresses beyond what one instruction holds.
#include "check.h"

#define TEN(x) x x x x x x x x x x

static char local[200000];
extern char **environ;
static _Thread_local int per_thread[3000];

struct Wide {
    char gap[70001];
    signed char byte;
    short half;
    int word;
    float single;
    double real;
};
static struct Wide wide;

OPAQUE double sum_of_fields(struct Wide *fields) {
    return fields->byte + fields->half + fields->word + fields->single + fields->real;
}

/* The addresses of its labels, and the words for its symbols, are more than 4 KiB from either end. */
OPAQUE int long_function(int which, int a, int b, int c, int on_stack) {
    volatile int frame[20000];
    void *volatile onward = which ? &&late : &&early;
    frame[19999] = on_stack;
early:
    TEN(TEN(frame[19999] += 1; frame[19999] += 2; frame[19999] -= 2;))
    per_thread[2999] += environ != NULL;
    if (frame[19999] < 200) goto *onward;
    TEN(TEN(frame[19999] += 1; frame[19999] += 2; frame[19999] -= 2;))
late:
    return frame[19999] + a + b + c;
}

OPAQUE char read_byte(const char *address) { return *address; }

int main(void) {
    wide.byte = -1, wide.half = -20, wide.word = 300, wide.single = 0.5f, wide.real = 0.1;
    CHECK(sum_of_fields(&wide) == 279.5 + 0.1);

    local[0x7eff] = 1, local[0x7f00] = 2, local[0x8000] = 3, local[0x28001] = 4;
    CHECK(read_byte(local + 0x7eff) == 1 && read_byte(local + 0x7f00) == 2);
    CHECK(HIDE(char *, local)[0x8000] == 3 && HIDE(char *, local + 199999)[0x28001 - 199999] == 4);

    CHECK(long_function(1, 1, 2, 3, 4) == 110);
    CHECK(long_function(0, 1, 2, 3, 4) == 310);
    CHECK(per_thread[2999] == 3);
}
