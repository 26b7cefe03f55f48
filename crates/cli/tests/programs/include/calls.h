/* Functions and calls of them. Compiled both by us and by gcc, with each side calling the other. */
#include <stdarg.h>

#include "check.h"

struct pair { float x, y; };
struct mixed { double real; int whole; };
struct odd { char bytes[7]; };
struct large { int64_t words[9]; };

int64_t OWN(integers)(int8_t a, int64_t b, uint16_t c, int d, int64_t e, int f, int g, int h, int8_t i, int64_t j) {
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j;
}

double OWN(reals)(float a, double b, float c, int d, double e, double f, double g, double h, double i, double j, float k) {
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j + 11 * k;
}

struct pair OWN(swap)(struct pair pair) { return (struct pair){pair.y, pair.x}; }

struct mixed OWN(mix)(int a, struct mixed mixed, struct odd odd) {
    return (struct mixed){mixed.real + odd.bytes[6], mixed.whole + a};
}

struct large OWN(bump)(int step, struct large large, int last) {
    large.words[0] += step, large.words[8] += last;
    return large;
}

double OWN(variadic)(const char *kinds, ...) {
    va_list list;
    double sum = 0;
    va_start(list, kinds);
    for (; *kinds; kinds++) {
        sum *= 2;
        if (*kinds == 'i') sum += va_arg(list, int);
        if (*kinds == 'l') sum += va_arg(list, int64_t);
        if (*kinds == 'd') sum += va_arg(list, double);
        if (*kinds == 'm') sum += va_arg(list, struct mixed).whole;
    }
    va_end(list);
    return sum;
}

__typeof__(OWN(integers)) OTHER(integers);
__typeof__(OWN(reals)) OTHER(reals);
__typeof__(OWN(swap)) OTHER(swap);
__typeof__(OWN(mix)) OTHER(mix);
__typeof__(OWN(bump)) OTHER(bump);
__typeof__(OWN(variadic)) OTHER(variadic);

void OWN(call_the_other)(void) {
    CHECK(OTHER(integers)(-1, 1ll << 33, 65535, 4, -5, 6, 7, 8, -9, 1ll << 40) == (1ll << 34) + (10ll << 40) + 196663);
    CHECK(OTHER(reals)(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11) == 506);
    struct pair pair = OTHER(swap)((struct pair){1, 2});
    CHECK(pair.x == 2 && pair.y == 1);
    struct mixed mixed = OTHER(mix)(1, (struct mixed){0.5, 2}, (struct odd){{0, 0, 0, 0, 0, 0, 3}});
    CHECK(mixed.real == 3.5 && mixed.whole == 3);
    struct large before = {{1, 2, 3, 4, 5, 6, 7, 8, 9}}, after = OTHER(bump)(10, before, 20);
    CHECK(before.words[0] == 1 && after.words[0] == 11 && after.words[4] == 5 && after.words[8] == 29);
    CHECK(OTHER(variadic)("ildm", 1, (int64_t)2, 3.0, mixed) == 25);
    CHECK(OTHER(variadic)("ddddddddddi", 1., 0., 0., 0., 0., 0., 0., 0., 1., 1., 1) == 1031);
}
