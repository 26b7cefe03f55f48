// Assembly that shares symbols, sections, macros and frames with the compiled code around it.
// targets: x86-64 x86-32 aarch64
#include "check.h"

#ifdef __aarch64__
#define JUMP "b"
#define CALL_THROWER(PUSHED) "stp x29, x30, [sp, -16]!\n" PUSHED ".cfi_rel_offset x30, 8\n bl thrower\n"
#define RETURN_SEVEN "mov w0, 7\n ret\n"
#else
#define JUMP "jmp"
#define CALL_THROWER(PUSHED) "push $0\n sub $(16 - 2 * WORD), %" STACK "\n" PUSHED "call thrower\n"
#define RETURN_SEVEN "mov $7, %eax\n ret\n"
#endif
#define STRING(TEXT) #TEXT
#define TEXT_OF(MACRO) STRING(MACRO)
#if __SIZEOF_POINTER__ == 8
#define STACK "rsp"
#else
#define STACK "esp"
#endif
#ifdef __aarch64__
#define PUSHED_BYTES "16"
#else
#define PUSHED_BYTES "16 - WORD"
#endif

__asm__(".set WORD, " TEXT_OF(__SIZEOF_POINTER__) "\n"
        ".macro function name\n .p2align 2\n .globl \\name\n .hidden \\name\n .type \\name, %function\n \\name:\n .endm\n"
        ".macro site number\n"
        "  .pushsection .data.sites, \"aw\"\n .long 7f - ., \\number\n .popsection\n 7:\n"
        ".endm\n"
        ".pushsection .data.sites, \"aw\"\n .p2align 2\n .globl sites\n .hidden sites\n sites:\n .popsection\n"
        ".pushsection .rodata\n .p2align 2\n .globl squares\n .hidden squares\n squares:\n"
        ".irp n, 2, 3, 4\n .long \\n * \\n\n .endr\n .rept 2\n .long -1\n .endr\n .popsection\n"
        ".pushsection .init_array, \"aw\"\n .balign WORD\n .dc.a starter\n .popsection\n"
        ".text // code\n"
        "function seven\n" RETURN_SEVEN
        "function through\n .cfi_startproc\n" CALL_THROWER(".cfi_adjust_cfa_offset " PUSHED_BYTES "\n") "nop\n .cfi_endproc\n"
        ".globl same_as_counter\n .hidden same_as_counter\n .set same_as_counter, counter\n"
        ".comm zeros, 64, 16\n");

#pragma GCC visibility push(hidden)
extern "C" {
struct Site {
    int distance, number;
};
extern Site sites[];
extern const int squares[];
extern int same_as_counter, zeros[16];
int counter;
int seven(), through();
void starter() { counter = 5; }
void thrower() { throw 9; }
}
#pragma GCC visibility pop

// A table that templates add to, as Linux's headers keep for their traps and static keys.
OPAQUE const char *marked(int which) {
    if (which) __asm__ volatile("site 1\n nop");
    __asm__ volatile("site 2 // as LLVM has it, on x86 too\n nop\n nop");
    return reinterpret_cast<const char *>(marked);
}

// The way round is in another section.
OPAQUE bool goes_round() {
    __asm__ goto(JUMP " 1f\n .pushsection .text.cold, \"ax\"\n 1: " JUMP " %l0\n .popsection" : : : : there);
    return false;
there:
    return true;
}

OPAQUE bool catches() {
    try {
        through();
    } catch (int number) {
        return number == 9;
    }
    return false;
}

int main() {
    CHECK(squares[0] == 4 && squares[2] == 16 && squares[4] == -1);
    CHECK(seven() == 7 && same_as_counter == 5 && zeros[15] == 0);
    CHECK(goes_round() && catches());
    const char *start = marked(1);
    CHECK(sites[0].number + sites[1].number == 3);
    for (int index = 0; index < 2; index++) {
        const char *place = reinterpret_cast<const char *>(&sites[index]) + sites[index].distance;
        CHECK(start <= place && place < start + 200);
    }
}
