// __builtin_longjmp leaves several frames, through a copy of the buffer. Either end may be clang's code.
// except: mips32 aarch64
// peer: -O2 -DPEER
#include "check.h"

typedef void Leave(void **buffer, int depth);
Leave our_leave, peer_leave;
int our_catch(Leave *, int), peer_catch(Leave *, int);

#ifdef PEER
#define OWN(name) peer_##name
#else
#define OWN(name) our_##name
#endif

OPAQUE void OWN(leave)(void **buffer, int depth) {
    void *copy[5];
    // These take the registers that a return would restore.
    int a = HIDE(int, 1), b = HIDE(int, 2), c = HIDE(int, 3), d = HIDE(int, 4), e = HIDE(int, 5);
    double x = HIDE(double, 6), y = HIDE(double, 7);
    if (depth) OWN(leave)(buffer, depth - 1);
    CHECK(a + b * c + d * e + x * y == 69);
    __builtin_memcpy(copy, buffer, sizeof copy);
    __builtin_longjmp(copy, 1);
}

OPAQUE int OWN(catch)(Leave *leave, int seed) {
    void *buffer[5];
    volatile int passes = 0;
    int kept = seed * 7;
    if (__builtin_setjmp(buffer) == 0) {
        passes = passes + 1;
        leave(buffer, 3);
    }
    return kept + passes;
}

#ifndef PEER
OPAQUE void fill(char *bytes, int value) { *bytes = value; }

OPAQUE int catch_with_base_pointer(Leave *leave, int size) {
    _Alignas(64) char aligned[64];
    char variable[size];
    void *buffer[5];
    fill(aligned, 20), fill(variable, 3);
    for (volatile int lap = 0; lap < 3; lap = lap + 1)
        if (__builtin_setjmp(buffer) == 0) leave(buffer, lap);
    fill(aligned + 1, 100);
    return aligned[0] + aligned[1] + variable[0];
}

int main(void) {
    int a = HIDE(int, 11), b = HIDE(int, 12), c = HIDE(int, 13);
    double x = HIDE(double, 14), y = HIDE(double, 15);
    CHECK(our_catch(our_leave, 1) == 8);
    CHECK(our_catch(peer_leave, 2) == 15);
    CHECK(peer_catch(our_leave, 3) == 22);
    CHECK(catch_with_base_pointer(our_leave, 5) == 123);
    CHECK(catch_with_base_pointer(peer_leave, 50) == 123);
    CHECK(a + b * c + x * y == 377);
    return 0;
}
#endif
