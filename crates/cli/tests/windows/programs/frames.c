// The system's unwinder walks through each kind of frame, and `longjmp` restores what they have saved.
// clang: -fstack-protector-strong
#include "bare.h"

__declspec(dllimport) unsigned short RtlCaptureStackBackTrace(unsigned, unsigned, void **, void *);
#ifdef __MINGW32__
#define __intrinsic_setjmp _setjmp
#endif
int __intrinsic_setjmp(void *, void *) __attribute__((returns_twice));
__attribute__((noreturn)) void longjmp(void *, int);

static void *expected[16];
static int depth, jumps;
static _Alignas(16) char buffer[256];

#define ENTER() (expected[depth++] = __builtin_return_address(0))

OPAQUE static double innermost(void) {
    void *found[20];
    ENTER();
    CHECK(RtlCaptureStackBackTrace(1, 20, found, 0) >= depth);
    for (int level = 0; level < depth; level++) CHECK(found[level] == expected[depth - 1 - level]);
    if (jumps) longjmp(buffer, 1);
    return 1;
}

/* It keeps floats across a call, and touches the far end of its frame first. */
#define FRAME(name, declaration, next)                                  \
    OPAQUE static double name(void) {                                   \
        double a = HIDE(double, 2), b = HIDE(double, 3);                \
        long long c = HIDE(long long, 5);                               \
        declaration;                                                    \
        bytes[0] = 7;                                                   \
        ESCAPE(bytes);                                                  \
        ENTER();                                                        \
        double sum = next();                                            \
        CHECK(a == 2 && b == 3 && c == 5 && bytes[0] == 7);             \
        return sum + a;                                                 \
    }

FRAME(small, char bytes[8], innermost)
FRAME(medium, char bytes[1000], small)
FRAME(paged, char bytes[20000], medium)
FRAME(aligned, _Alignas(4096) char bytes[8], paged)
FRAME(dynamic, char bytes[HIDE(int, 50000)], aligned)
FRAME(both, _Alignas(64) char other[300]; ESCAPE(other); char *bytes = __builtin_alloca(HIDE(int, 24)), dynamic)
__attribute__((preserve_most)) FRAME(preserving, char bytes[40000], both)
__attribute__((sysv_abi)) FRAME(foreign, char bytes[9000], preserving)

/* Too large for the stack, and only there for the form of its unwind data. */
FRAME(huge, char bytes[1 << 21], small)
double (*volatile unused)(void) = huge;

OPAQUE static void jump_back(void) {
    char bytes[500];
    ESCAPE(bytes);
    depth = 0, jumps = 1;
    if (!__intrinsic_setjmp(buffer, __builtin_frame_address(0))) {
        foreign();
        CHECK(0);
    }
}

int main(void) {
    double kept = HIDE(double, 1.5);
    long long also = HIDE(long long, 77);
    CHECK(foreign() == 17);
    jump_back();
    CHECK(kept == 1.5 && also == 77);
}
