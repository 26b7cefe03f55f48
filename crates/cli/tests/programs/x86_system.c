// The intrinsics of x86 whose results no other code can repeat.
// targets: x86-64 x86-32
// needs: rdrnd xsave
// clang: -mrdrnd -mxsave -mfxsr
#include <x86intrin.h>

#include "check.h"

int main(void) {
    unsigned processor = ~0u, numbers[2] = {0};
    unsigned long long before = __rdtsc(), after = __rdtscp(&processor);
    CHECK(after - before < 1ull << 40 && processor != ~0u);
    for (int tries = 0; tries < 100 && numbers[0] == numbers[1]; tries++)
        for (int i = 0; i < 2; i++)
            while (!_rdrand32_step(&numbers[i])) {}
    CHECK(numbers[0] != numbers[1]);

    static _Alignas(64) unsigned char state[4096];
    unsigned mode = _mm_getcsr();
    _xsave(state, 3);
    _mm_setcsr(mode | _MM_ROUND_UP);
    _xrstor(state, 3);
    CHECK(_mm_getcsr() == mode);
    _fxsave(state);
    _mm_setcsr(mode | _MM_ROUND_UP);
    _fxrstor(state);
    CHECK(_mm_getcsr() == mode);
    _mm_empty();
}
