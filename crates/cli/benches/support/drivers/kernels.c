// Loops that clang vectorizes. The argument names one, and the program prints a checksum of what it computed.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KERNEL __attribute__((noinline)) static uint32_t

enum { N = 4096, TAPS = 8, LANES = 64 };

static uint8_t bytes[4 * N], image[4 * N];
static int16_t samples[N + TAPS];
static float signal[N + TAPS], filtered[N];
static uint32_t words[4][LANES];

KERNEL filter(int round) {
    for (int i = 0; i < N; i++) {
        float sum = round;
        for (int tap = 0; tap < TAPS; tap++) sum += signal[i + tap] * (tap + 0.5f);
        filtered[i] = sum;
    }
    return (int)filtered[round % N];
}

KERNEL fractal(int round) {
    uint32_t total = 0;
    for (int i = 0; i < N / 16; i++) {
        float real = i * (32.0f / N) - 1.5f, imaginary = round % 64 / 64.0f, x = 0, y = 0;
#pragma clang loop unroll(full)
        for (int step = 0; step < 12; step++) {
            float next = x * x - y * y + real;
            y = 2 * x * y + imaginary, x = next;
            total += x * x + y * y < 4;
        }
    }
    return total;
}

KERNEL composite(int round) {
    for (int i = 0; i < 4 * N; i += 4) {
        uint8_t alpha = bytes[i + 3] + round;
        for (int j = 0; j < 4; j++) image[i + j] = (bytes[i + j] * alpha + image[i + j] * (255 - alpha)) >> 8;
    }
    return image[round % N];
}

KERNEL motion(int round) {
    uint32_t distance = 0;
    for (int i = 0; i < 2 * N; i++) distance += abs(bytes[i] - bytes[i + round % N]);
    return distance;
}

KERNEL correlate(int round) {
    uint32_t sum = 0;
    for (int i = 0; i < N; i++) sum += samples[i] * samples[i + round % TAPS];
    return sum;
}

KERNEL capitals(int round) {
    for (int i = 0; i < 4 * N; i++) {
        uint8_t letter = bytes[i] + round;
        image[i] = letter >= 'a' && letter <= 'z' ? letter - 32 : letter;
    }
    return image[round % N];
}

KERNEL cipher(int round) {
    for (int step = 0; step < 64; step++) {
        for (int i = 0; i < LANES; i++) {
            uint32_t a = words[0][i] + round, b = words[1][i], c = words[2][i], d = words[3][i];
            a += b, d = __builtin_rotateleft32(d ^ a, 16), c += d, b = __builtin_rotateleft32(b ^ c, 12);
            a += b, d = __builtin_rotateleft32(d ^ a, 8), c += d, b = __builtin_rotateleft32(b ^ c, 7);
            words[0][i] = a, words[1][i] = b, words[2][i] = c, words[3][i] = d;
        }
    }
    return words[0][round % LANES];
}

int main(int count, char **arguments) {
    uint32_t state = 1, total = 0;
    for (int i = 0; i < 4 * N; i++) bytes[i] = (state = state * 1664525 + 1013904223) >> 24;
    for (int i = 0; i < N + TAPS; i++) signal[i] = samples[i] = bytes[i] * 200 - 25000;
    memcpy(words, bytes, sizeof words);
#define RUN(kernel, rounds)                          \
    if (count > 1 && !strcmp(arguments[1], #kernel)) \
        for (int round = 0; round < rounds; round++) total += kernel(round);
    RUN(filter, 30000)
    RUN(fractal, 50000)
    RUN(composite, 20000)
    RUN(motion, 100000)
    RUN(correlate, 200000)
    RUN(capitals, 200000)
    RUN(cipher, 30000)
    printf("%08x\n", total);
}
