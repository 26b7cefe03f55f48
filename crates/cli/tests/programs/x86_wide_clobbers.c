// Masks and wide vectors survive assembly that clobbers their registers.
// targets: x86-64 x86-32
// needs: avx512bw
#include <immintrin.h>

#include "check.h"

#define CLOBBER_MASKS() \
    __asm__ volatile(".irp n,0,1,2,3,4,5,6,7\n kxorq %%k\\n, %%k\\n, %%k\\n\n .endr" ::: "k0", "k1", "k2", "k3", "k4", "k5", "k6", "k7")

__attribute__((target("avx512bw"))) OPAQUE int doubled_where_less(int limit) {
    __m512i lanes = _mm512_set_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
    __asm__ volatile("vpabsd %0, %0" : "+v"(lanes));
    __mmask16 less = _mm512_cmplt_epi32_mask(lanes, _mm512_set1_epi32(limit));
    __m512i kept = _mm512_maskz_mov_epi32(less, lanes);
    __asm__ volatile("" : "+v"(kept));
    CLOBBER_MASKS();
    __asm__ volatile("vpxor %%xmm0, %%xmm0, %%xmm0\n vpxor %%xmm1, %%xmm1, %%xmm1" ::: "zmm0", "xmm1");
    return _mm512_reduce_add_epi32(_mm512_mask_add_epi32(lanes, less, lanes, kept));
}

// Without the feature, such clobbers mean nothing.
OPAQUE int without_masks(int value) {
    __asm__ volatile("nop" ::: "k1", "zmm17");
    return value + 1;
}

int main(void) {
    CHECK(doubled_where_less(5) == 130);
    CHECK(without_masks(1) == 2);
}
