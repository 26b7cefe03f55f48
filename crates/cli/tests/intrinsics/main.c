// Runs each function of two tables on the same inputs, and compares the memory that they leave.
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { SLOT = 64, INPUTS = 8 * SLOT, OUTPUTS = 4096, ROUNDS = 40 };

struct entry {
    void (*run)(const void *inputs, void *outputs);
    const char *name;
};
extern const struct entry ours[], theirs[];

static uint64_t next(void) {
    static uint64_t state = 88172645463325252u;
    state ^= state << 13, state ^= state >> 7, state ^= state << 17;
    return state;
}

// Random bits alone would be shift counts that are too large, floats that overflow and strings that differ.
static uint64_t word(int round) {
    static const uint32_t edges[] = {0, 1, 0x7f, 0x80, 0x8000, 0x80000000, 0x7f7fffff, 0x7f800000, 0xff800000, 0x3f800000};
    float singles[2] = {(int16_t)next() / 16.0f, (int16_t)next() / 4096.0f};
    double value = (int32_t)next() / 1024.0;
    uint64_t bits = next();
    switch (round % 6) {
    case 1: return bits % 20;
    case 2: return bits & 0x0f0000070000011f;
    case 3: return memcpy(&bits, singles, 8), bits;
    case 4: return memcpy(&bits, &value, 8), bits & ~0x10000000;
    case 5: return (uint64_t)edges[bits % 10] << 32 | edges[next() % 10];
    // Without NaNs, of which an operation may return either.
    default: return bits & ~0x1000000010000000;
    }
}

int main(void) {
    static _Alignas(SLOT) uint64_t inputs[INPUTS / 8], start[OUTPUTS / 8], outputs[2][OUTPUTS / 8];
    for (int i = 0; i < OUTPUTS / 8; i++) start[i] = next();
    for (int row = 0; ours[row].run; row++) {
        for (int round = 0; round < ROUNDS; round++) {
            for (int i = 0; i < INPUTS / 8; i++)
                inputs[i] = i >= 8 && round % 7 == 6 && next() % 4 ? inputs[i - 8] : word(round + round / 6 * (i / 8 % 2));
            for (int side = 0; side < 2; side++) {
                memcpy(outputs[side], start, OUTPUTS);
                (side ? theirs : ours)[row].run(inputs, outputs[side]);
            }
            if (memcmp(outputs[0], outputs[1], OUTPUTS) != 0) {
                printf("function %d, of %s, differs in round %d\n", row, ours[row].name, round);
                break;
            }
        }
    }
}
