// Switches, computed goto, loops that rotate their variables, and longjmp.
#include <setjmp.h>

#include "check.h"

static int calls;
OPAQUE int note(int value) { return calls++, value; }

OPAQUE int dense(int key) {
    switch (key) {
    case -2: return note(10);
    case -1: return note(11) + 1;
    case 0: note(0); /* and on */
    case 1: return note(13) * 2;
    case 3: return -note(14);
    case 4: case 5: return note(key) << 3;
    default: return 99;
    }
}

OPAQUE int sparse(int64_t key) {
    switch (key) {
    case INT64_MIN: return note(1);
    case -1000: return 2;
    case 7: return note(3) + 0;
    case 1ll << 32: return 4;
    case (1ll << 32) + 7: return note(4) + 1;
    default: return 0;
    }
}

OPAQUE int interpret(const unsigned char *code) {
    static void *const handlers[] = {&&halt, &&increment, &&twice, &&negate};
    int value = 0;
    goto *handlers[*code++];
increment: value++; goto *handlers[*code++];
twice: value *= 2; goto *handlers[*code++];
negate: value = -value; goto *handlers[*code++];
halt: return value;
}

OPAQUE int by_label_offsets(int which) {
    static const int offsets[] = {&&first - &&first, &&second - &&first};
    goto *(&&first + offsets[which]);
first: return note(5);
second: return note(6) + 1;
}

OPAQUE int rotate(int a, int b, int c, int turns) {
    while (turns--) {
        int first = a;
        a = b, b = c, c = first;
    }
    return 100 * a + 10 * b + c;
}

static jmp_buf escape;
OPAQUE void descend(int depth) {
    if (depth == 0) longjmp(escape, 7);
    descend(depth - 1);
    note(0);
}

int main(void) {
    const int expected[] = {99, 10, 12, 26, 26, 99, -14, 32, 40, 99};
    for (int key = -3; key <= 6; key++) CHECK(dense(key) == expected[key + 3]);
    CHECK(calls == 8);
    CHECK(sparse(INT64_MIN) == 1 && sparse(-1000) == 2 && sparse(7) == 3);
    CHECK(sparse(1ll << 32) == 4 && sparse((1ll << 32) + 7) == 5 && sparse(0) == 0);
    CHECK(interpret((const unsigned char[]){1, 2, 1, 2, 3, 0}) == -6);
    CHECK(by_label_offsets(0) == 5 && by_label_offsets(1) == 7);
    CHECK(rotate(1, 2, 3, 0) == 123 && rotate(1, 2, 3, 4) == 231 && rotate(1, 2, 3, 5) == 312);

    volatile int passes = 0;
    if (setjmp(escape) == 0) {
        passes++;
        descend(5);
    }
    CHECK(passes == 1);
}
