/* The parts of Apple's system library that glibc lacks, or has with another convention. */
#define _GNU_SOURCE
#include "loader.h"

#include <math.h>
#include <stdarg.h>
#include <strings.h>

__attribute__((used)) static char *find_thread_local(uintptr_t *descriptor) {
    static __thread char *block;
    if (!block) block = memcpy(aligned_alloc(4096, image.template.size + 4096), image.template.start, image.template.size);
    return block + descriptor[2];
}

/* It keeps the registers that Apple's keeps, and spoils all others. */
void thread_local_entry(void);
#ifdef __aarch64__
__asm__(".text\nthread_local_entry: sub sp, sp, #768\n"
        ".irp n, 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,30\n str x\\n, [sp, #8 * \\n]\n .endr\n"
        "add x16, sp, #256\n"
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
        "str q\\n, [x16, #16 * \\n]\n .endr\n"
        "bl find_thread_local\n add x16, sp, #256\n"
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
        "ldr q\\n, [x16, #16 * \\n]\n .endr\n"
        ".irp n, 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,30\n ldr x\\n, [sp, #8 * \\n]\n .endr\n"
        "mov x17, #-1\n add sp, sp, #768\n ret");
#else
__asm__(".text\nthread_local_entry:\n .irp r, rcx,rdx,rsi,r8,r9,r10,r11\n push %\\r\n .endr\n"
        "call find_thread_local\n .irp r, r11,r10,r9,r8,rsi,rdx,rcx\n pop %\\r\n .endr\n"
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n pcmpeqd %xmm\\n, %xmm\\n\n .endr\n"
        "mov $-1, %rdi\n ret");
#endif

int __cxa_thread_atexit_impl(void (*)(void *), void *, void *);
static void at_thread_exit(void (*destructor)(void *), void *object) { __cxa_thread_atexit_impl(destructor, object, &image); }

static uintptr_t stack_guard = 0x5eed5eed5eed5e00;

static void fill_with_pattern(char *to, const char *pattern, size_t size) {
    for (size_t index = 0; index < size; index++) to[index] = pattern[index % 16];
}

#ifdef __aarch64__
/* A `va_list` of Linux's that has no registers left, and so reads what one of Apple's does. */
static va_list *from_pointer(va_list *list, char *next) {
    *list = (va_list){.__stack = next};
    return list;
}
#define LIST(next) (*from_pointer(&(va_list){0}, next))
#define FORMATTED(name, parameters, ...) \
    static int apple_##name parameters { return v##name(__VA_ARGS__, LIST(__builtin_dwarf_cfa())); } \
    static int apple_v##name(UNWRAP parameters, char *next) { return v##name(__VA_ARGS__, LIST(next)); }
#define UNWRAP(...) __VA_ARGS__
FORMATTED(printf, (const char *format), format)
FORMATTED(fprintf, (FILE *stream, const char *format), stream, format)
FORMATTED(dprintf, (int file, const char *format), file, format)
FORMATTED(sprintf, (char *out, const char *format), out, format)
FORMATTED(snprintf, (char *out, size_t size, const char *format), out, size, format)
#define ROWS(name) {#name, apple_##name}, {"v" #name, apple_v##name}
#endif

void *substitute(const char *name) {
    static const struct { const char *name; void *address; } table[] = {
        {"_tlv_bootstrap", thread_local_entry},
        {"_tlv_atexit", at_thread_exit},
        {"__stack_chk_guard", &stack_guard},
        {"__bzero", bzero},
        {"__exp10", exp10},
        {"__exp10f", exp10f},
        {"memset_pattern16", fill_with_pattern},
        /* glibc has it only in its static part. */
        {"atexit", atexit},
#ifdef __aarch64__
        ROWS(printf), ROWS(fprintf), ROWS(dprintf), ROWS(sprintf), ROWS(snprintf),
#endif
    };
    for (size_t index = 0; index < sizeof table / sizeof *table; index++)
        if (!strcmp(table[index].name, name)) return table[index].address;
    if (!strcmp(name, "exp10") || !strcmp(name, "exp10f")) FAIL("macOS has no %s", name);
    return 0;
}
