// Each kind of symbol, beside another object that has some of them too.
// clang: -fcommon
// peer: -DPEER
#include "bare.h"

__declspec(selectany) int one_of_two = 4;
__attribute__((weak)) int missing(void);
__attribute__((weak)) extern int absent;
int common[5];
extern _Thread_local int theirs;
int *peers_copy(void);

#ifdef PEER
_Thread_local int theirs = 9;
int elsewhere = 6, outvoted = 2;
int overridden(void) { return 2; }
int *peers_copy(void) { return &one_of_two; }
#else
__declspec(dllimport) void *GetModuleHandleA(const char *);
__declspec(dllimport) void *GetProcAddress(void *, const char *);
__declspec(dllimport) unsigned WaitForSingleObject(void *, unsigned);
void *CreateThread(void *, unsigned long long, unsigned (*)(void *), void *, unsigned, void *);

extern int elsewhere;
__attribute__((weak)) int outvoted = 1;
__attribute__((weak)) int overridden(void) { return 1; }
__attribute__((weak)) int unopposed(void) { return 3; }
int renamed(void) __attribute__((alias("unopposed_too")));
int unopposed_too(void) { return 8; }
int odd(void) __asm__("?odd@name$$");
OPAQUE int odd(void) { return 12; }

__declspec(dllexport) int exported_data = 5;
__declspec(dllexport) int exported(void) { return 7; }

static _Thread_local long long ours[3] = {1, 2, 3}, zero;

static unsigned in_thread(void *unused) {
    CHECK(ours[HIDE(int, 2)] == 3 && theirs == 9 && zero == 0);
    return ours[2] = theirs = zero = 20;
}

static volatile int order;
__attribute__((constructor)) static void third(void) { order = order * 10 + 3; }
__attribute__((constructor(1000))) static void second(void) { order = order * 10 + 2; }
__attribute__((constructor(101))) static void first(void) { order = order * 10 + 1; }

__attribute__((section(".list$b"))) const int *const listed_second = &exported_data;
__attribute__((section(".list$a"))) const long long listed_first = 1;

__asm__(".section .rdata,\"dr\"\n.globl assembled_data\nassembled_data: .long 11\n"
        ".text\n.def assembled; .scl 2; .type 32; .endef\n.globl assembled\n"
        "assembled: movl assembled_data(%rip), %eax\n addl %ecx, %eax\n ret");
int assembled(int);

int main(void) {
    CHECK(order == 123);
    CHECK(peers_copy() == &one_of_two && one_of_two == 4 && elsewhere == 6);
    CHECK(!missing && !&absent && (HIDE(int, 1) || missing()));
    CHECK(outvoted == 2 && overridden() == 2 && unopposed() == 3 && renamed() == 8 && odd() == 12);
    CHECK(HIDE(unsigned long long, common) % 16 == 0);
    CHECK(HIDE(const char *, &listed_second) - HIDE(const char *, &listed_first) == 8);

    void *(*find)(void *, const char *) = HIDE(void *, GetProcAddress);
    CHECK(find(GetModuleHandleA(0), "exported") == exported);
    CHECK(GetProcAddress(GetModuleHandleA(0), "exported_data") == &exported_data);

    ours[2] = theirs = zero = 10;
    WaitForSingleObject(CreateThread(0, 0, in_thread, 0, 0, 0), -1);
    CHECK(ours[HIDE(int, 2)] == 10 && theirs == 10 && zero == 10);

    int sum;
    __asm__("leal 1(%q1), %0" : "=r"(sum) : "r"(assembled(2)) : "rsi", "xmm6");
    CHECK(sum == 14);
}
#endif
