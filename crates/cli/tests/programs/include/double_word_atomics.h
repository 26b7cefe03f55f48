// An atomic load of two words writes nothing, so it can read a constant.
#include "check.h"

#if __SIZEOF_POINTER__ == 8
typedef unsigned __int128 Pair;
#else
typedef uint64_t Pair __attribute__((aligned(8)));
#endif
#define PAIR(high, low) ((Pair)(high) << 4 * sizeof(Pair) | (low))

static const Pair constant = PAIR(3, 7);
static Pair variable;

#define CHECK_ORDERS(load, store) \
    CHECK(__atomic_load_n(HIDE(const Pair *, &constant), load) == PAIR(3, 7)); \
    __atomic_store_n(HIDE(Pair *, &variable), PAIR(HIDE(int, store), 9), store); \
    CHECK(__atomic_load_n(&variable, load) == PAIR(store, 9))

int main(void) {
    CHECK_ORDERS(__ATOMIC_RELAXED, __ATOMIC_RELAXED);
    CHECK_ORDERS(__ATOMIC_ACQUIRE, __ATOMIC_RELEASE);
    CHECK_ORDERS(__ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    *(volatile Pair *)&variable = PAIR(HIDE(int, 5), 6);
    CHECK(*(volatile Pair *)&variable == PAIR(5, 6));
    CHECK((int)(*(volatile Pair *)&variable >> 4 * sizeof(Pair)) == 5);
    return 0;
}
