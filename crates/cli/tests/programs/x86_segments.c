// targets: x86-64
// clang: -mcx16
// link: -latomic
// Accesses relative to gs, whose base is put at a buffer, and to fs.
#include <asm/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check.h"

typedef int Lanes __attribute__((vector_size(32)));
typedef struct { long a, b, c; } Triple;
typedef struct {
    _Alignas(32) Lanes lanes;
    __int128 wide;
    long double extended;
    long words[8];
    Triple triple;
    double real;
    long __seg_gs *link;
    int (*callee)(void);
    char byte;
} Block;

static Block block;

OPAQUE int seven(void) { return 7; }

OPAQUE long sum(long __seg_gs *words, int count) {
    long total = 0;
    for (int i = 0; i < count; i++) total += words[i]++;
    return total;
}

// The same number as a plain pointer and in a segment names different memory.
OPAQUE long both(long *plain) {
    *plain = 1;
    *(long __seg_gs *)(uintptr_t)plain = 2;
    return *plain;
}

OPAQUE void exercise(Block __seg_gs *b) {
    b->lanes += 3;
    b->wide = b->wide * 3 - 1;
    b->extended += 1.5;
    b->real += 2.5;
    b->byte |= 4;
    b->link = &b->words[2];
    b->triple = (Triple){b->callee(), 8, 9};
    CHECK(__atomic_fetch_add(&b->words[0], 5, __ATOMIC_SEQ_CST) == 0);
    CHECK(__atomic_fetch_nand(&b->words[1], 1, __ATOMIC_SEQ_CST) == 0);
    CHECK(__sync_bool_compare_and_swap(&b->wide, -1, (__int128)1 << 70));
    __atomic_store_n(b->link, 10, __ATOMIC_SEQ_CST);
}

int main(void) {
    CHECK(*(void *volatile __seg_fs *)0 == __builtin_thread_pointer());
    CHECK(syscall(SYS_arch_prctl, ARCH_SET_GS, (char *)&block - 64) == 0);
    block.callee = seven;
    exercise((Block __seg_gs *)64);
    CHECK(block.lanes[0] == 3 && block.lanes[7] == 3 && block.wide == (__int128)1 << 70);
    CHECK(block.extended == 1.5 && block.real == 2.5 && block.byte == 4 && block.triple.a == 7 && block.triple.c == 9);
    CHECK((uintptr_t)block.link == 64 + __builtin_offsetof(Block, words[2]));
    CHECK(sum(block.link - 2, HIDE(int, 8)) == 14 && block.words[7] == 1);

    CHECK(syscall(SYS_arch_prctl, ARCH_SET_GS, sizeof(long)) == 0);
    CHECK(both(block.words) == 1 && block.words[1] == 2);
}
