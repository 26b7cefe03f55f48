// Exceptions through our frames and those of the C++ library: catching, cleaning up, rethrowing, filtering.
// clang: -std=c++14
#include <exception>
#include <stdexcept>

#include "check.h"

namespace {
struct Local {};
int trail;

struct Mark {
    int digit;
    ~Mark() { trail = 10 * trail + digit; }
};
} // namespace

OPAQUE void raise(int kind) {
    if (kind == 1) throw 42;
    if (kind == 2) throw Local();
    if (kind == 3) std::__throw_out_of_range("thrown by the library");
    if (kind == 4) throw 1.5;
}

OPAQUE void clean_up(int kind) {
    Mark outer{2};
    char large[3000];
    *HIDE(char *, large) = 0;
    Mark inner{1};
    raise(kind);
}

OPAQUE int classify(int kind) {
    try {
        try {
            clean_up(kind);
        } catch (int number) {
            return number;
        } catch (const std::logic_error &) {
            Mark mark{3};
            throw;
        }
    } catch (Local) {
        return -2;
    } catch (const std::exception &) {
        return -3;
    } catch (...) {
        return -4;
    }
    return 0;
}

// Uses the registers that its callers expect to get back.
OPAQUE double crowd_then_raise(int size) {
    int a = HIDE(int, 9), b = HIDE(int, 8), c = HIDE(int, 7), d = HIDE(int, 6), e = HIDE(int, 5);
    double x = HIDE(double, 9), y = HIDE(double, 8);
    *HIDE(char *, (char *)__builtin_alloca(size)) = 0;
    raise(1);
    return a * x + b * y + c * x + d * y + e;
}

OPAQUE void keeps_registers() {
    int a = HIDE(int, 1), b = HIDE(int, 2), c = HIDE(int, 3), d = HIDE(int, 4);
    double x = HIDE(double, 0.5), y = HIDE(double, 0.25);
    try {
        crowd_then_raise(100);
        CHECK(false);
    } catch (int) {
    }
    CHECK(a == 1 && b == 2 && c == 3 && d == 4 && x == 0.5 && y == 0.25);
}

OPAQUE void filtered(int kind) throw(Local, int) { raise(kind); }

OPAQUE int through_filter(int kind) {
    try {
        filtered(kind);
    } catch (int number) {
        return number;
    }
    return 0;
}

int main() {
    CHECK(classify(0) == 0 && classify(1) == 42 && trail == 1212);
    trail = 0;
    CHECK(classify(2) == -2 && classify(3) == -3 && classify(4) == -4 && trail == 1212312);
    keeps_registers();
#pragma clang diagnostic ignored "-Wdeprecated-declarations"
    std::set_unexpected([] { throw 7; });
    CHECK(through_filter(1) == 42 && through_filter(4) == 7);
    std::set_terminate([] { _Exit(0); });
    [&]() noexcept { raise(1); }();
    return 1;
}
