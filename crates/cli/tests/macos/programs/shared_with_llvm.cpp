// Thread-locals, weak definitions and exceptions, between our code and LLVM's.
// peer: -DPEER
#include <pthread.h>

#include "check.h"

struct Counted {
    long value;
    Counted();
    ~Counted();
};

struct Fault {
    long code;
};

extern int destroyed;
extern thread_local Counted ours, theirs;
extern thread_local double fraction;
long sum_in_peer(long, long, double);
long through_peer(long (*)(long), long);
void throw_in_peer(long);
int *peers_counter();

__attribute__((noinline)) inline int *counter() {
    static int count;
    return &count;
}

// It keeps values in all registers that a call preserves, which the unwinder must restore.
#define CROWDED(call)                                                                                     \
    long a = HIDE(long, 1), b = HIDE(long, 2), c = HIDE(long, 3), d = HIDE(long, 4), e = HIDE(long, 5);   \
    long f = HIDE(long, 6), g = HIDE(long, 7), h = HIDE(long, 8), i = HIDE(long, 9), result;              \
    double x = HIDE(double, 0.5), y = HIDE(double, 0.25), z = HIDE(double, 4);                            \
    try {                                                                                                 \
        result = call;                                                                                    \
    } catch (Fault & fault) {                                                                             \
        result = fault.code;                                                                              \
    }                                                                                                     \
    CHECK(a == 1 && b == 2 && c == 3 && d == 4 && e == 5 && f == 6 && g == 7 && h == 8 && i == 9);        \
    CHECK(x == 0.5 && y == 0.25 && z == 4);                                                               \
    return result

#ifdef PEER
int destroyed;
thread_local Counted theirs;
Counted::Counted() : value(7) {}
Counted::~Counted() { destroyed++; }
long sum_in_peer(long a, long b, double c) { return a * ours.value + b * theirs.value + c * fraction; }
long through_peer(long (*callee)(long), long code) { CROWDED(callee(code)); }
void throw_in_peer(long code) { throw Fault{code}; }
int *peers_counter() { return counter(); }
#else
thread_local Counted ours;
thread_local double fraction = 0.5;
alignas(16) static thread_local char zeros[100];

OPAQUE long sum(long a, long b, double c) { return a * ours.value + b * theirs.value + c * fraction; }

static void *in_thread(void *) {
    CHECK(zeros[99]++ == 0 && (uintptr_t)HIDE(char *, zeros) % 16 == 0);
    CHECK(sum(1, 2, 4) == 23 && sum_in_peer(1, 2, 4) == 23);
    ours.value = 1, theirs.value = 10, fraction = 100;
    CHECK(sum(1, 2, 4) == 421 && sum_in_peer(1, 2, 4) == 421);
    return nullptr;
}

// Each has other values in the same registers when the exception passes through.
template <int count> __attribute__((noinline)) long spoils(long code) {
    long words[count];
    double floats[count];
#pragma unroll
    for (int index = 0; index < count; index++) words[index] = HIDE(long, -1), floats[index] = HIDE(double, -1);
    throw_in_peer(code);
#pragma unroll
    for (int index = 0; index < count; index++) code = code * words[index] + (long)floats[index];
    return code;
}

OPAQUE long with_moving_stack(long code) {
    alignas(64) char aligned[64];
    HIDE(char *, aligned)[0] = HIDE(char *, __builtin_alloca(code))[0] = 1;
    Counted local;
    return spoils<3>(code) + 1;
}

// No compact encoding has the registers that this saves.
__attribute__((noinline, preserve_most)) static void saves_more(long code) { spoils<9>(code); }
OPAQUE long through_dwarf(long code) {
    saves_more(code);
    return 0;
}

OPAQUE long through_ours(long (*callee)(long), long code) { CROWDED(callee(code)); }

int main() {
    CHECK(counter() == peers_counter());
    for (int round = 1; round <= 2; round++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, nullptr, in_thread, nullptr) == 0 && pthread_join(thread, nullptr) == 0);
        CHECK(destroyed == 2 * round);
    }
    in_thread(nullptr);
    long (*callees[])(long) = {spoils<1>, spoils<2>, spoils<5>, spoils<12>, with_moving_stack, through_dwarf};
    for (auto callee : callees) CHECK(through_peer(callee, 40) == 40 && through_ours(callee, 41) == 41);
    CHECK(destroyed == 6);
}
#endif
