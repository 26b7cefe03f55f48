// Inline assembly takes the frame and base pointers, as operands and as clobbers, in every kind of frame.
// clang: -Wno-inline-asm
#include "check.h"

#if defined __x86_64__ || defined __i386__
#ifdef __x86_64__
#define FRAME "rbp"
#define BASE "r15"
#else
#define FRAME "ebp"
#define BASE "esi"
#endif
#define ZERO(reg) "xor %%" reg ", %%" reg "\n"
#define ADD(to, from) "add " from ", " to "\n"
#define LOAD(to, from) "mov " from ", " to "\n"
#define JUMP(label) "jmp " label "\n"
#elif defined __mips__
#define FRAME "$30"
#define BASE "$23"
#define ZERO(reg) "move " reg ", $0\n"
#define ADD(to, from) "addu " to ", " to ", " from "\n"
#define LOAD(to, from) "lw " to ", " from "\n"
#define JUMP(label) ".set push\n.set noreorder\nb " label "\nnop\n.set pop\n"
#else
#ifdef __arm__
#define FRAME "r11"
#define BASE "r6"
#else
#define FRAME "x29"
#define BASE "x19"
#endif
#define ZERO(reg) "mov " reg ", #0\n"
#define ADD(to, from) "add " to ", " to ", " from "\n"
#define LOAD(to, from) "ldr " to ", " from "\n"
#define JUMP(label) "b " label "\n"
#endif

OPAQUE void set(long *place, long value) { *place = value; }

// `last` is a parameter on the stack.
#define TEST(name, declarations) \
    OPAQUE void name(long size, long b, long c, long d, long e, long f, long g, long h, long last) { \
        declarations; \
        set(fixed, 10), set(other, 20); \
        __asm__ volatile(ZERO(FRAME) ZERO(BASE) : : : FRAME, BASE); \
        CHECK(fixed[0] + other[0] + last == 39); \
        { \
            long sum = fixed[0], addend = other[0]; \
            register long frame __asm__(FRAME) = last, base __asm__(BASE) = size; \
            __asm__ volatile(ADD("%0", "%1") ADD("%1", "%2") ADD("%2", "%3") \
                             : "+r"(frame), "+r"(base), "+r"(sum) \
                             : "r"(addend)); \
            long in_frame = frame, in_base = base; \
            CHECK(in_frame == 11 && in_base == 12 && sum == 30); \
        } \
        long first, second; \
        __asm__ volatile(ZERO(FRAME) ZERO(BASE) LOAD("%0", "%2") LOAD("%1", "%3") \
                         : "=&r"(first), "=&r"(second) \
                         : "m"(fixed[0]), "m"(last) \
                         : FRAME, BASE); \
        CHECK(first == 10 && second == 9); \
        __asm__ volatile(ZERO(BASE) LOAD("%0", "%2") LOAD("%1", "%3") \
                         : "=&r"(first), "=&r"(second) \
                         : "m"(last), "m"(fixed[0]) \
                         : BASE); \
        CHECK(first == 9 && second == 10); \
        __asm__ goto(ZERO(FRAME) ZERO(BASE) JUMP("%l0") : : : FRAME, BASE : away); \
        CHECK(0); \
    away: \
        set(fixed + 1, 1); \
        CHECK(fixed[0] + fixed[1] + other[0] + last == 40); \
    }

TEST(plain, long fixed[2]; long other[2])
TEST(dynamic, long fixed[2]; long other[size])
TEST(realigned, _Alignas(64) long fixed[2]; long other[2])
TEST(both, _Alignas(64) long fixed[2]; long other[size])

#ifdef __i386__
// No register is left over.
OPAQUE void crowded(int size) {
    _Alignas(32) long fixed[2];
    long other[size], a = 1, b = 2, c = 3, d = 4, si = 5, di = 6;
    set(fixed, 10), set(other, 20);
    __asm__ volatile("add %1, %0\nadd %3, %2\nadd %5, %4\nadd %6, %1"
                     : "+a"(a), "+b"(b), "+c"(c), "+d"(d), "+S"(si), "+D"(di)
                     : "m"(fixed[0]));
    CHECK(a == 3 && b == 12 && c == 7 && d == 4 && si == 11 && di == 6 && fixed[0] + other[0] == 30);
}
#endif

OPAQUE void reads_frame_pointer(void) {
    register void *frame __asm__(FRAME);
    __asm__ volatile("" : "=r"(frame));
    void *seen = frame;
    CHECK(seen == __builtin_frame_address(0));
}

int main(void) {
    plain(2, 0, 0, 0, 0, 0, 0, 0, 9);
    dynamic(2, 0, 0, 0, 0, 0, 0, 0, 9);
    realigned(2, 0, 0, 0, 0, 0, 0, 0, 9);
    both(2, 0, 0, 0, 0, 0, 0, 0, 9);
#ifdef __i386__
    crowded(2);
#endif
    reads_frame_pointer();
    return 0;
}
