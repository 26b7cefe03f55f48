// Atomic operations under contention, and thread-local variables of every model.
// clang: -fPIC -Wno-atomic-alignment
#include <pthread.h>
#include <stdatomic.h>

#include "check.h"

enum { THREADS = 4, TURNS = 5000 };

static struct { _Atomic uint8_t byte, neighbour; _Atomic uint16_t half; } small = {0, 77, 0};
static _Atomic uint32_t word;
static _Atomic uint64_t wide = 0xffffff00;
static atomic_flag lock;
static int guarded;

_Thread_local int general = 1;
static _Thread_local int64_t local[3] = {0, 0, 2};
__attribute__((tls_model("initial-exec"))) _Thread_local char initial;
__attribute__((tls_model("local-exec"))) _Thread_local short executable = 4;

static void *work(void *unused) {
    for (int turn = 0; turn < TURNS; turn++) {
        small.byte++, small.half -= 3, wide += 2;
        uint32_t seen = word;
        while (!atomic_compare_exchange_weak(&word, &seen, seen + 5)) {}
        while (atomic_flag_test_and_set(&lock)) sched_yield();
        guarded++;
        atomic_flag_clear(&lock);
        general++, local[HIDE(int, 2)]++, initial ^= 1, executable++;
    }
    CHECK(general == 1 + TURNS && local[2] == 2 + TURNS && initial == 0 && executable == 4 + TURNS);
    return unused;
}

int main(void) {
    pthread_t threads[THREADS];
    for (int index = 0; index < THREADS; index++) CHECK(pthread_create(&threads[index], 0, work, 0) == 0);
    for (int index = 0; index < THREADS; index++) pthread_join(threads[index], 0);
    enum { ALL = THREADS * TURNS };
    CHECK(small.byte == (uint8_t)ALL && small.neighbour == 77 && small.half == (uint16_t)(-3 * ALL));
    CHECK(word == 5 * ALL && wide == 0xffffff00ull + 2 * ALL && guarded == ALL && general == 1);
    CHECK(atomic_exchange(&small.half, 6) == (uint16_t)(-3 * ALL) && atomic_fetch_or(&small.half, 9) == 6);
    CHECK(atomic_fetch_and(&small.half, 5) == 15 && small.half == 5);
}
