// Assembly in Apple's syntax: its names, sections, relocations and comments.
#include "check.h"

int from_c = 30, from_assembly(void);
extern const char greeting[];
extern long reserved[4];
_Thread_local int per_thread = 5;

__attribute__((used, noinline)) static int twice(int value) { return 2 * value; }

__asm__(".section __TEXT,__cstring,cstring_literals\n.private_extern _greeting\n_greeting: .asciz \"a;b\"\n"
        ".globl _reserved\n.zerofill __DATA,__mine,_reserved,32,4\n"
        ".const\n.align 2\nLtwelve: .long 12\n"
        ".text\n.globl _unused\n.p2align 2\n_unused: ret\n"
        ".globl _from_assembly\n_from_assembly:\n"
#ifdef __aarch64__
        "adrp x0, Ltwelve@PAGE ; a comment\n ldr w0, [x0, Ltwelve@PAGEOFF] %% b _twice\n"
#else
        "movl Ltwelve(%rip), %edi ## a comment\n jmp _twice\n"
#endif
);

typedef int Words __attribute__((vector_size(16)));

int main(void) {
    int *address, *own;
#ifdef __aarch64__
    __asm__("adrp %0, _from_c@GOTPAGE\n ldr %0, [%0, _from_c@GOTPAGEOFF]" : "=r"(address));
    __asm__("adrp x0, _per_thread@TLVPPAGE\n ldr x0, [x0, _per_thread@TLVPPAGEOFF]\n ldr x1, [x0]\n blr x1\n mov %0, x0"
            : "=r"(own) : : "x0", "x1", "x16", "x17", "lr", "cc");
    Words words = HIDE(Words, ((Words){1, 2, 3, 4}));
    int lane;
    __asm__("add.4s %0, %0, %0\n xtn.4h %0, %0\n ushll.4s %0, %0, #1\n mov.s %w1, %0[3]" : "+w"(words), "=r"(lane));
    CHECK(words[1] == 8 && lane == 16);
    __asm__ goto("b %l0" : : : : out);
#else
    __asm__("movq _from_c@GOTPCREL(%%rip), %0" : "=r"(address));
    __asm__("movq _per_thread@TLVP(%%rip), %%rdi\n callq *(%%rdi)" : "=a"(own) : : "rdi", "xmm0", "cc");
    __asm__ goto("jmp %l0" : : : : out);
#endif
    return 1;
out:
    CHECK(address == &from_c && own == &per_thread && from_assembly() == 24);
    CHECK(greeting[1] == ';' && reserved[3]++ == 0 && (uintptr_t)HIDE(long *, reserved) % 16 == 0);
}
