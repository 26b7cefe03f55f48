// Narrow and variadic arguments on the stack, between our code and LLVM's in both directions.
// peer: -DPEER
#include <stdarg.h>

#include "check.h"

#ifdef PEER
#define OWN(name) peers_##name
#define OTHER(name) name
#else
#define OWN(name) name
#define OTHER(name) peers_##name
#endif

// On x86-64, clang does not read a variadic half from where it puts it.
#ifdef __aarch64__
typedef _Float16 Short;
#else
typedef double Short;
#endif
typedef struct { float x, y, z; } Triple;
typedef struct { char bytes[11]; } Odd;
#define FILLING long r0, long r1, long r2, long r3, long r4, long r5, long r6, long r7
#define NARROW FILLING, signed char a, _Bool b, short c, unsigned char d, _BitInt(7) e, int f, char g, Odd h, __int128 i

void OTHER(narrow)(NARROW), OTHER(variadic)(FILLING, int last, ...), peers_calls(void);

void OWN(narrow)(NARROW) {
    CHECK(r7 == 7 && a == -1 && b && c == -3 && d == 200 && e == -5 && f == -6 && g == 7);
    CHECK(h.bytes[10] == 8 && i == (__int128)9 << 70);
}

void OWN(variadic)(FILLING, int last, ...) {
    va_list list, copy;
    va_start(list, last);
    CHECK(last == 1 && va_arg(list, int) == -2 && va_arg(list, double) == 0.5 && va_arg(list, Triple).z == 3);
    va_copy(copy, list);
    CHECK(va_arg(list, Short) == 1.5 && va_arg(list, Odd).bytes[10] == 4 && va_arg(list, long) == 5);
    CHECK(va_arg(copy, Short) == 1.5);
    va_end(copy);
    va_end(list);
}

void OWN(calls)(void) {
    OTHER(narrow)(0, 1, 2, 3, 4, 5, 6, 7, HIDE(signed char, -1), HIDE(_Bool, 1), HIDE(short, -3), 200, HIDE(int, -5), -6, 7,
                  (Odd){{[10] = 8}}, (__int128)9 << 70);
    OTHER(variadic)(0, 1, 2, 3, 4, 5, 6, 7, 1, -2, 0.5, (Triple){1, 2, 3}, HIDE(Short, 1.5), (Odd){{[10] = 4}}, 5L);
}

#ifndef PEER
int main(void) {
    calls();
    peers_calls();
}
#endif
