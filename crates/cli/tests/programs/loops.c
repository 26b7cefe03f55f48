// Loops that the front end vectorizes, and explicit vectors.
// levels: O0 O3
#include "check.h"

enum { COUNT = 67 };
typedef int32_t ints __attribute__((vector_size(16)));
typedef float floats __attribute__((vector_size(16)));

OPAQUE void brighten(uint8_t *restrict to, const uint8_t *from, int count) {
    for (int i = 0; i < count; i++) to[i] = from[i] > 155 ? 255 : from[i] + 100;
}

OPAQUE int64_t dot(const int16_t *a, const int16_t *b, int count) {
    int64_t sum = 0;
    for (int i = 0; i < count; i++) sum += a[i] * b[i];
    return sum;
}

OPAQUE int largest(const int *values, int count) {
    int best = INT32_MIN;
    for (int i = 0; i < count; i++) best = values[i] > best ? values[i] : best;
    return best;
}

OPAQUE floats blend(ints a, ints b) {
    return __builtin_convertvector(__builtin_shufflevector(a * b, (ints)(a > b), 3, 0, 4, 6), floats) / 2;
}

int main(void) {
    uint8_t dark[COUNT], bright[COUNT];
    int16_t rising[COUNT], negative[COUNT];
    int hill[COUNT];
    for (int i = 0; i < COUNT; i++) dark[i] = 3 * i, rising[i] = 400 * i, negative[i] = -30000, hill[i] = i * (50 - i);
    brighten(bright, dark, COUNT);
    CHECK(bright[0] == 100 && bright[51] == 253 && bright[52] == 255 && bright[66] == 255);
    CHECK(dot(rising, negative, COUNT) == -30000ll * 400 * 66 * 67 / 2);
    CHECK(largest(hill, COUNT) == 625);
    floats blended = blend((ints){1, 2, 9, -4}, (ints){5, 6, 7, 8});
    CHECK(blended[0] == -16 && blended[1] == 2.5f && blended[2] == 0 && blended[3] == -0.5f);
}
