// Vectors of 256 and 512 bits cross calls as clang's code expects, survive them, and leave no upper half dirty.
// targets: x86-64 x86-32
// needs: avx512f
// clang: -mavx512f
// peer: -DPEER
#include <stdarg.h>

#include "check.h"

typedef int v8 __attribute__((vector_size(32)));
typedef int v16 __attribute__((vector_size(64)));

#ifdef PEER
#define OWN(name) their_##name
#define OTHER(name) our_##name
#else
#define OWN(name) our_##name
#define OTHER(name) their_##name
#endif

v16 OTHER(many)(v8 a, v16 b, double c, v8 d, v16 e, v8 f, v8 g, v16 h, int i, v8 j, v16 k, v8 l);
v16 OWN(many)(v8 a, v16 b, double c, v8 d, v16 e, v8 f, v8 g, v16 h, int i, v8 j, v16 k, v8 l) {
    v8 sum = a + 2 * d + 3 * f + 4 * g + 5 * j + 6 * l;
    return b + 2 * e + 3 * h + 4 * k + (int)c + i +
           __builtin_shufflevector(sum, sum, 0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3, 4, 5, 6, 7);
}

v8 OTHER(variadic)(int count, ...);
v8 OWN(variadic)(int count, ...) {
    va_list list;
    va_start(list, count);
    v8 sum = {0};
    while (count--) sum += va_arg(list, v8) + (int)va_arg(list, double);
    va_end(list);
    return sum;
}

void OTHER(check)(void);
void OWN(check)(void) {
    int one = HIDE(int, 1);
    v8 x = (v8){1, 2, 3, 4, 5, 6, 7, 8} * one;
    v16 y = (v16){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} * one;
    v16 all = OTHER(many)(x, y, 100, x + 1, y + 1, x + 2, x + 3, y + 2, 1000, x + 4, y + 3, x + 5);
    v8 listed = OTHER(variadic)(2, x, 10.0, x * x, 20.0);
    for (int i = 0; i < 16; i++) CHECK(all[i] == 10 * y[i] + 20 + 1100 + 21 * x[i % 8] + 70);
    for (int i = 0; i < 8; i++) CHECK(listed[i] == x[i] + x[i] * x[i] + 30);
}

#ifdef PEER
// Whether any bit above xmm0 to xmm7 is set.
__attribute__((naked)) int upper_halves(void) {
    __asm__(".irp n,1,2,3,4,5,6,7\n vorps %ymm\\n, %ymm0, %ymm0\n .endr\n vextractf128 $1, %ymm0, %xmm0\n"
            "xor %eax, %eax\n vptest %xmm0, %xmm0\n setnz %al\n vzeroupper\n ret");
}
#else
int upper_halves(void);
static v8 numbers = {1, 2, 3, 4, 5, 6, 7, 8};

OPAQUE void square(void) { numbers *= numbers; }

OPAQUE int square_and_call(int times) {
    while (times--) numbers *= numbers;
    return upper_halves() + 1;
}

int main(void) {
    our_check();
    their_check();
    square();
    CHECK(upper_halves() == 0);
    CHECK(square_and_call(HIDE(int, 1)) == 1);
}
#endif
