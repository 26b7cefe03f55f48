// targets: mips32
// Branches, tables, frames and addends beyond 16 bits, and words at any alignment.
#include <string.h>

#include "check.h"

#define TEN(x) x x x x x x x x x x
/* More than the 128 KiB that a branch reaches: each store takes seven instructions in so large a frame. */
#define FILLER(x) TEN(TEN(TEN(x x x x x)))

OPAQUE int far_apart(int rounds, int kind) {
    volatile int frame[20000];
    int total = 0;
    frame[19999] = 0;
    for (int round = 0; round < rounds; round++) {
        total += round;
        if (round & 1) {
            FILLER(frame[19999]++;)
        }
        switch (kind + round) {
        case 0: total += 100; break;
        case 1: total *= 3; break;
        case 2: total ^= 8; break;
        case 3: total -= rounds; break;
        case 4: total <<= 1; break;
        }
    }
    return total + frame[19999];
}

static char local[200000];
char exported[200000];
struct __attribute__((packed)) Odd { char tag; uint32_t word; double real; };

OPAQUE char read_byte(const char *address) { return *address; }

OPAQUE void double_fields(struct Odd *odd) {
    odd->word *= 2;
    odd->real *= 2;
}

int main(void) {
    CHECK(far_apart(0, 0) == 0);
    CHECK(far_apart(4, 0) == ((101 * 3 + 2) ^ 8) + 3 - 4 + 10000);

    local[0x7fff] = 1, local[0x8000] = 2, local[0x18000] = 3;
    exported[0x7fff] = 4, exported[0x8000] = 5, exported[0x18000] = 6;
    char *from = HIDE(char *, local), *other = HIDE(char *, exported);
    CHECK(from[0x7fff] == 1 && from[0x8000] == 2 && from[0x18000] == 3 && read_byte(local + 0x18000) == 3);
    CHECK(other[0x7fff] == 4 && other[0x8000] == 5 && other[0x18000] == 6 && read_byte(exported + 0x18000) == 6);

    for (int shift = 0; shift < 4; shift++) {
        struct Odd odd = {7, 0x12345678, 1.25};
        memcpy(other + shift, &odd, sizeof odd);
        double_fields((struct Odd *)(other + shift));
        memcpy(&odd, other + shift, sizeof odd);
        CHECK(odd.tag == 7 && odd.word == 0x2468acf0 && odd.real == 2.5);
    }
}
