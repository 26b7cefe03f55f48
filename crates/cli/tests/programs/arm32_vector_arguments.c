// Vectors cross calls to and from clang's code, wherever the registers run out.
// targets: arm32
// clang: -mfpu=vfpv3-d16
// peer: -O1 -DPEER
#include <stdarg.h>
#include <string.h>

#include "check.h"

#ifdef PEER
#define OWN(name) peer_##name
#define OTHER(name) our_##name
#else
#define OWN(name) our_##name
#define OTHER(name) peer_##name
#endif

#define SAME(a, b) (memcmp(&(a), &(b), sizeof(a)) == 0)
#define CROSS(name, Lane, bytes) \
    typedef Lane name __attribute__((vector_size(bytes))); \
    static name name##_value(int first) { \
        name value; \
        for (int lane = 0; lane < bytes / sizeof(Lane); lane++) value[lane] = first + lane; \
        return value; \
    } \
    typedef void name##_Named(float, double, name, int, name, float, name, name, int, double); \
    name##_Named OTHER(name##_named); \
    void OWN(name##_named)(float a, double b, name u, int c, name v, float d, name w, name x, int e, double f) { \
        name expected[] = {name##_value(10), name##_value(20), name##_value(30), name##_value(40)}; \
        CHECK(SAME(u, expected[0]) && SAME(v, expected[1]) && SAME(w, expected[2]) && SAME(x, expected[3])); \
        CHECK(a == 1 && b == 2 && c == 3 && d == 4 && e == 5 && f == 6); \
    } \
    void OTHER(name##_variadic)(int, ...); \
    void OWN(name##_variadic)(int count, ...) { \
        va_list list; \
        va_start(list, count); \
        for (int index = 0; index < count; index++) { \
            name value = va_arg(list, name), expected = name##_value(index); \
            CHECK(SAME(value, expected) && va_arg(list, int) == index); \
        } \
    } \
    static void name##_calls(void) { \
        OTHER(name##_named)(1, 2, name##_value(10), 3, name##_value(20), 4, name##_value(30), name##_value(40), 5, 6); \
        if (bytes <= 16) OTHER(name##_variadic)(2, name##_value(0), 0, name##_value(1), 1); \
    }

CROSS(floats2, float, 8)
CROSS(floats4, float, 16)
CROSS(floats8, float, 32)
CROSS(floats16, float, 64)
CROSS(doubles2, double, 16)
CROSS(doubles4, double, 32)
CROSS(ints2, int, 8)
CROSS(ints4, int, 16)
CROSS(ints8, int, 32)

void OTHER(calls)(void);
void OWN(calls)(void) {
    floats2_calls(), floats4_calls(), floats8_calls(), floats16_calls();
    doubles2_calls(), doubles4_calls();
    ints2_calls(), ints4_calls(), ints8_calls();
}

#ifndef PEER
int main(void) {
    our_calls();
    peer_calls();
    return 0;
}
#endif
