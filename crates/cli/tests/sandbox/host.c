// Runs a C program's confined code beside the ordinary C library, to test and time the guards. It protects nothing.
//
// The program is static, and its heap and stacks lie in its own image. The region is the one around that, so every
// pointer that the library gives survives a guard. `--wrap` leads the library's calls of confined code through `enter`.

#define _GNU_SOURCE
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { HEAP_BYTES = 768 << 20, STACK_BYTES = 16 << 20, ARCH_SET_GS = 0x1001 };

extern char __executable_start[], end[];

// Calls `function` from the end of a bundle, with the reserved registers set.
intptr_t enter(intptr_t first, intptr_t second, void *function, void *context, uintptr_t base);

#if defined __x86_64__
enum { THREAD_POINTER = 2 };
__asm__(".text; .p2align 5; enter: push %r14; push %r15; push %rax; mov %rcx, %r15; mov %r8, %r14;"
        ".org enter + 30, 0x90; call *%rdx; pop %rcx; pop %r15; pop %r14; ret");
#elif defined __aarch64__
enum { THREAD_POINTER = 2 };
__asm__(".text; .p2align 2; enter: stp x29, x30, [sp, #-48]!; stp x25, x26, [sp, #16]; stp x27, x28, [sp, #32];"
        "mov x25, x3; mov x27, x4; mov x28, x4; blr x2;"
        "ldp x27, x28, [sp, #32]; ldp x25, x26, [sp, #16]; ldp x29, x30, [sp], #48; ret");
#else
enum { THREAD_POINTER = 0 };
__asm__(".text; .arm; .p2align 4; .type enter, %function; enter: push {r9, lr}; mov r9, r3; nop; blx r2; pop {r9, pc}");
#endif

static uintptr_t region_of(void *address) {
    return (uint64_t)(uintptr_t)address >> 32 << 32;
}

static intptr_t call(void *function, intptr_t first, intptr_t second) {
    void *context[3];
    context[THREAD_POINTER] = __builtin_thread_pointer();
    return enter(first, second, function, context, region_of(end));
}

void *__wrap___sbrk(intptr_t bytes) {
    static char heap[HEAP_BYTES] __attribute__((aligned(4096)));
    static intptr_t used;
    if (bytes > HEAP_BYTES - used)
        return (void *)-1;
    used += bytes;
    return heap + used - bytes;
}

static void *start_thread(void *boxed) {
    intptr_t *start = boxed;
    return (void *)call((void *)start[0], start[1], start[2]);
}

int __real_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

// A thread's own variables lie on its stack.
static int spawn(pthread_t *thread, void *function, intptr_t first, intptr_t second) {
    intptr_t start[] = {(intptr_t)function, first, second};
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, malloc(STACK_BYTES), STACK_BYTES);
    return __real_pthread_create(thread, &attributes, start_thread, memcpy(malloc(sizeof start), start, sizeof start));
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *ignored, void *function, void *argument) {
    return spawn(thread, function, (intptr_t)argument, 0);
}

int __real_main(int, char **);

int __wrap_main(int argc, char **argv) {
    // The kernel will choose another place.
    if (region_of(__executable_start) != region_of(end))
        return execv(argv[0], argv);
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_ARENA_MAX, 1);
    clearenv();
#ifdef __x86_64__
    syscall(SYS_arch_prctl, ARCH_SET_GS, region_of(end));
#endif
    char **arguments = calloc(argc + 1, sizeof *arguments);
    for (int index = 0; index < argc; index++)
        arguments[index] = strdup(argv[index]);
    pthread_t thread;
    void *status;
    if (spawn(&thread, __real_main, argc, (intptr_t)arguments) || pthread_join(thread, &status))
        abort();
    return (intptr_t)status;
}

static int compare(const void *a, const void *b, void *function) {
    return call(function, (intptr_t)a, (intptr_t)b);
}

void __wrap_qsort(void *items, size_t length, size_t size, void *function) {
    qsort_r(items, length, size, compare, function);
}
