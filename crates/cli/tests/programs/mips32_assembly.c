// targets: mips32
// Inline assembly: its constraints and modifiers, and code whose distances it changes.
#include "check.h"

__asm__(".pushsection .data\n.align 2\n.globl from_assembly\nfrom_assembly: .word 77\n.popsection");
extern int from_assembly;
int counter = 5;

OPAQUE int jumps(int value) {
    __asm__ goto("bnez %0, %l1" : : "r"(value) : : nonzero);
    return 10;
nonzero:
    return 20;
}

OPAQUE int dispatches(int value) {
    __asm__("addiu %0, %0, 1" : "+r"(value));
    switch (value) {
    case 1: return jumps(0);
    case 2: return jumps(1) + 1;
    case 3: return counter;
    case 4: return from_assembly;
    case 5: return jumps(value) * 3;
    default: return -1;
    }
}

OPAQUE int clobbers_saved_registers(int value) {
    __asm__ volatile("move $31, $0\n move $16, $0\n mtc1 $0, $f20" : : : "$31", "$16", "$f20", "hi", "lo");
    return value + 1;
}

OPAQUE long own_process(void) {
    register long number __asm__("$2") = 4020;
    __asm__ volatile("syscall" : "+r"(number) : : "$3", "$7", "$8", "$9", "$10", "$11", "$12", "$13", "$14", "$15",
                     "$24", "$25", "hi", "lo", "memory");
    return number;
}

int getpid(void);

int main(void) {
    int word = HIDE(int, 40), result;
    __asm__("addiu %0, %1, %2" : "=r"(result) : "r"(word), "I"(-3));
    CHECK(result == 37);
    __asm__("li %0, 1\n addu %0, %0, %1" : "=&r"(result) : "r"(word));
    CHECK(result == 41);
    __asm__("sw %z1, %0" : "=m"(result) : "rJ"(0));
    CHECK(result == 0);
    __asm__("sw %z1, %0" : "=R"(result) : "rJ"(9));
    CHECK(result == 9);
    __asm__("lw %0, %1" : "=r"(result) : "ZC"(counter));
    CHECK(result == 5);
    __asm__("lw %0, counter" : "=r"(result) : : "memory");
    CHECK(result == 5);

    long long pair = HIDE(long long, 0x300000004);
    __asm__("subu %0, %L1, %M1" : "=r"(result) : "r"(pair));
    CHECK(result == 1);
    double real = HIDE(double, 1.5);
    __asm__("add.d %0, %0, %0" : "+f"(real));
    CHECK(real == 3);

    CHECK(dispatches(0) == 10 && dispatches(1) == 21 && dispatches(2) == 5);
    CHECK(dispatches(3) == 77 && dispatches(4) == 60 && dispatches(5) == -1);
    CHECK(clobbers_saved_registers(word) == 41 && real == 3);
    CHECK(own_process() == getpid());
}
