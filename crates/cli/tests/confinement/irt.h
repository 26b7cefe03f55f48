// Native Client's interface, by the names of the runtime's library. With it, C can stand in for a pexe.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define IRT(name, ...) int irt_##name(__VA_ARGS__) __asm__("irt." #name)
IRT(query, const char *, void *, unsigned);
IRT(exit, int);
IRT(gettod, void *);
IRT(nanosleep, const void *, void *);
IRT(clock_gettime, int, void *);
IRT(get_random_bytes, void *, unsigned, unsigned *);
IRT(close, int);
IRT(dup2, int, int);
IRT(read, int, void *, unsigned, unsigned *);
IRT(write, int, const void *, unsigned, unsigned *);
IRT(seek, int, int64_t, int, int64_t *);
IRT(fstat, int, void *);
IRT(getdents, int, void *, unsigned, unsigned *);
IRT(fchdir, int);
IRT(fchmod, int, int);
IRT(ftruncate, int, int64_t);
IRT(open, const char *, int, int, int *);
IRT(stat, const char *, void *);
IRT(lstat, const char *, void *);
IRT(mkdir, const char *, int);
IRT(rmdir, const char *);
IRT(chdir, const char *);
IRT(getcwd, char *, unsigned);
IRT(unlink, const char *);
IRT(truncate, const char *, int64_t);
IRT(link, const char *, const char *);
IRT(rename, const char *, const char *);
IRT(symlink, const char *, const char *);
IRT(chmod, const char *, int);
IRT(access, const char *, int);
IRT(readlink, const char *, char *, unsigned, unsigned *);
IRT(utimes, const char *, const void *);
IRT(mmap, uint32_t *, unsigned, int, int, int, int64_t);
IRT(munmap, uint32_t, unsigned);
IRT(mprotect, uint32_t, unsigned, int);
IRT(thread_create, void (*)(void), uint32_t, uint32_t);
IRT(thread_exit, void *);
IRT(futex_wait_abs, void *, int, const void *);
IRT(futex_wake, void *, int, unsigned *);

enum { EPERM = 1, ENOENT = 2, EBADF = 9, ENOMEM = 12, EACCES = 13, EFAULT = 14, EEXIST = 17, ENOTDIR = 20, EINVAL = 22 };
enum { ENOSYS = 38, PAGE = 1 << 16, READ = 1, READ_WRITE = 3, EXECUTE = 4, SHARED = 1, FIXED = 0x10, ANONYMOUS = 0x22 };
enum { O_RDWR = 2, O_CREAT = 0100, O_EXCL = 0200 };

#define AT(address) ((void *)(uintptr_t)(address))
#define LOW(pointer) ((uint32_t)(uintptr_t)(pointer))
#define HIDE(value) ({ volatile __typeof__(value) hidden = (value); hidden; })
#define CHECK(condition) ((condition) ? (void)0 : fail("wrong: " #condition "\n"))

static unsigned count;

static unsigned length(const char *text) {
    unsigned end = 0;
    while (text[end])
        end++;
    return end;
}

static int equal(const char *a, const char *b) {
    while (*a && *a == *b)
        a++, b++;
    return *a == *b;
}

static void print(const char *text) { irt_write(1, text, length(text), &count); }

static void fail(const char *text) {
    print(text);
    irt_exit(1);
}

static uint32_t map(unsigned size) {
    uint32_t start = 0;
    CHECK(irt_mmap(&start, size, READ_WRITE, ANONYMOUS, -1, 0) == 0);
    return start;
}

struct task {
    const char *name;
    void (*run)(void);
};
extern const struct task tasks[];
static uint32_t *information;

// Does the task that the first argument names.
void __pexe_start(uint32_t words) {
    information = AT(words);
    for (const struct task *task = tasks; task->name; task++)
        if (equal(task->name, AT(information[4]))) {
            task->run();
            print("done\n");
            return;
        }
    fail("there is no such task\n");
}
