// Exceptions, by landing pads under MinGW and by funclets under MSVC.
// clang: -fexceptions -fcxx-exceptions -fstack-protector-strong
#include "bare.h"

static char trace[100], *traced = trace;

OPAQUE static void note(char letter) { *traced++ = letter; }

static bool traced_just(const char *expected) {
    *traced = 0;
    traced = trace;
    return !strcmp(trace, expected) || (puts(trace), false);
}

struct Guard {
    char letter;
    ~Guard() { note(letter); }
};

struct Base { int number; };
struct Derived : Base {
    Derived(int number) : Base{number} {}
    Derived(const Derived &other) : Base(other), self(this) { note('+'); }
    const Derived *self = this;
};
struct Large { long long words[5]; };

OPAQUE static int throw_if(bool throws, int number) {
    if (throws) throw number;
    return number;
}

OPAQUE static void raise(int kind) {
    Guard guard{'r'};
    if (kind == 1) throw 11;
    if (kind == 2) throw Derived(22);
    if (kind == 3) throw "text";
    if (kind == 4) throw 4.5;
}

OPAQUE static int choose(int kind) {
    Guard outer{'o'};
    try {
        Guard inner{'i'};
        raise(kind);
        return 0;
    } catch (int number) {
        return number;
    } catch (Derived copy) {
        CHECK(copy.self == &copy);
        return copy.number;
    } catch (const char *text) {
        return text[1];
    } catch (...) {
        return -1;
    }
}

OPAQUE static int nest(int first, int second) {
    int result = 0;
    try {
        try {
            raise(first);
        } catch (const Base &base) {
            Guard guard{'c'};
            try {
                raise(second);
            } catch (int number) {
                result += number;
            }
            result += base.number;
        } catch (int) {
            result += 100;
            throw;
        }
        result += 1000;
    } catch (double) {
        result += 10000;
    } catch (int number) {
        result += number;
    }
    return result;
}

/* Values in registers live into the handler, through it, and beside it. */
OPAQUE static double keep(int count, double step, long long a, long long b, long long c, float d) {
    double sum = 0;
    for (int round = 0; round < count; round++) {
        int stage = 1;
        try {
            sum += step * throw_if(round % 3 == 0, round);
            stage = 2, a += b;
            sum += d * throw_if(round % 3 == 1, 2 * round);
            stage = 3, b ^= c;
        } catch (int number) {
            sum += number * stage + a;
        }
        c += stage;
    }
    return sum + a + b + c;
}

/* The second try of a round unwinds to the handler that has started it. */
OPAQUE static int retry(int limit) {
    int tries = 0;
    for (;;) {
        int before = tries++;
        try {
            throw_if(tries < limit, 0);
            return before;
        } catch (int) {
        }
    }
}

OPAQUE static Large returned(int kind) {
    try {
        raise(kind);
    } catch (int number) {
        return {{number, 2, 3, 4, 5}};
    }
    return {};
}

OPAQUE static int in_odd_frame(int size) {
    alignas(64) volatile char aligned[5000];
    volatile char *dynamic = (char *)__builtin_alloca(size);
    aligned[4999] = 3, dynamic[size - 1] = 4;
    try {
        Guard guard{(char)('a' + aligned[4999])};
        raise(2);
    } catch (const Base &base) {
        CHECK(HIDE(unsigned long long, aligned) % 64 == 0);
        return base.number + aligned[4999] + dynamic[size - 1] + (int)keep(0, 0, 1, 2, 3, 0);
    }
    return 0;
}

template <int number> OPAQUE int in_comdat() {
    try {
        return throw_if(true, number);
    } catch (int caught) {
        return caught + 1;
    }
}

OPAQUE static void call_last(void (*callee)(int), int kind) {
    try {
        callee(kind);
    } catch (...) {
        note('l');
    }
}

int main() {
    double kept = HIDE(double, 0.25);
    CHECK(choose(0) == 0 && traced_just("rio"));
    CHECK(choose(1) == 11 && traced_just("rio"));
    CHECK(choose(2) == 22 && (traced = trace));
    CHECK(choose(3) == 'e' && choose(4) == -1 && traced_just("riorio"));
    CHECK(nest(0, 0) == 1000 && nest(1, 0) == 111 && traced_just("rr"));
    CHECK(nest(2, 0) == 1022 && nest(2, 1) == 1033 && nest(2, 4) == 10000 && traced_just("rrcrrcrrc"));
    CHECK(keep(HIDE(int, 3), HIDE(double, 0.5), HIDE(int, 1), HIDE(int, 2), HIDE(int, 4), HIDE(float, 2)) == 37.5);
    CHECK(retry(HIDE(int, 4)) == 3);
    CHECK(returned(1).words[0] == 11 && returned(0).words[4] == 0 && traced_just("rr"));
    CHECK(in_odd_frame(HIDE(int, 9000)) == 35 && traced_just("rd"));
    CHECK(in_comdat<5>() == 6);
    call_last(HIDE(decltype(&raise), raise), 1);
    CHECK(traced_just("rl") && kept == 0.25);
}
