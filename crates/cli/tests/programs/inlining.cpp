// Inlining keeps what exceptions, copies of arguments and stack memory do.
// levels: raw
#include <algorithm>
#include <string>
#include <vector>

#include "check.h"

#define ALWAYS static inline __attribute__((always_inline))

static std::string trace;

struct Mark {
    char name;
    ~Mark() { trace += name; }
};

OPAQUE void fail(int kind) {
    if (kind == 1) throw 1;
    if (kind == 2) throw 2.0;
    if (kind == 3) throw "three";
}

ALWAYS int innermost(int kind) {
    Mark mark{'a'};
    fail(kind);
    return 10;
}

ALWAYS int catches_integers(int kind) {
    fail(kind - 3);
    Mark mark{'b'};
    try {
        return innermost(kind) + 1;
    } catch (int) {
        return 20;
    }
}

// It has no handler of its own, and takes over the personality of its callee.
OPAQUE int passes_on(int kind) { return catches_integers(kind); }

OPAQUE int catches_doubles(int kind) {
    int step = 100;
    try {
        catches_integers(0);
        step = 200;
        return catches_integers(kind) + step;
    } catch (double) {
        return step;
    }
}

static bool gives(int (*function)(int), int kind, int result, const char *marks) {
    trace.clear();
    try {
        return function(kind) == result && trace == marks;
    } catch (...) {
        return result == -1 && trace == marks;
    }
}

struct Large {
    long cells[20];
};

OPAQUE long sum(const long *cells, int count) { return count ? cells[0] + sum(cells + 1, count - 1) : 0; }

ALWAYS long spoils(Large copy) {
    copy.cells[3] = 5;
    return sum(copy.cells, 20);
}

ALWAYS long on_stack(int count) {
    long *cells = (long *)__builtin_alloca(count * sizeof(long));
    cells[0] = count;
    return sum(cells, 1);
}

ALWAYS long nested(long first) {
    long outer[8] = {first};
    return spoils(Large{{first}}) + sum(outer, 8);
}

int main() {
    CHECK(gives(passes_on, 0, 11, "ab") && gives(passes_on, 1, 20, "ab") && gives(passes_on, 2, -1, "ab"));
    CHECK(gives(catches_doubles, 0, 211, "abab") && gives(catches_doubles, 1, 220, "abab"));
    CHECK(gives(catches_doubles, 2, 200, "abab") && gives(catches_doubles, 3, -1, "abab"));
    CHECK(gives(catches_doubles, 4, -1, "ab") && gives(catches_doubles, 5, 200, "ab"));

    Large large{{1, 2}};
    CHECK(spoils(large) == 8 && large.cells[3] == 0);
    CHECK(nested(1) + nested(2) == 16);
    // Without giving its memory back, this would take 800 MB of stack.
    for (int round = 0; round < 10000; round++) CHECK(on_stack(HIDE(int, 10000)) == 10000);

    std::vector<int> numbers{3, HIDE(int, 1), 2};
    std::sort(numbers.begin(), numbers.end(), [](int a, int b) { return a > b; });
    CHECK(numbers == std::vector<int>{3, 2, 1} && std::min(numbers[0], HIDE(int, 2)) == 2);
}
