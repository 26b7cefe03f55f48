// What a program must not get away with. The test has made the folders `granted` and `secret`, and the links.

#include "irt.h"

enum { GATE = 0x10000, TEXT = 0x20000 };
static char buffer[256];

static void reads_null(void) { count = *(volatile int *)AT(HIDE(8)); }
static void writes_code(void) { *(volatile int *)AT(HIDE(TEXT)) = 0; }
static void writes_gate(void) { *(volatile int *)AT(HIDE(GATE)) = 0; }
static void writes_constant(void) { *(volatile char *)HIDE(&"constant"[0]) = 0; }
static void writes_end(void) { *(volatile int64_t *)AT(HIDE((uintptr_t)-4)) = 0; }
static void copies_from_nowhere(void) { __builtin_memcpy(buffer, AT(HIDE(64)), HIDE(100)); }
static void jumps_to_data(void) { ((void (*)(void))AT(map(PAGE)))(); }
static void jumps_past_gate(void) { ((void (*)(void))AT(HIDE(GATE + 64)))(); }

static void overflows(void) {
    volatile char frame[200];
    frame[0] = 0;
    HIDE(&overflows)();
    frame[1] = 0;
}

static void spins(void) {
    for (;;)
        HIDE(0);
}

static void faults_in_thread(void) {
    CHECK(irt_thread_create(reads_null, map(PAGE) + PAGE, 0) == 0);
    spins();
}

// The runtime's own copy is what faults here.
static void passes_lost_page(void) {
    int fd;
    uint32_t start;
    CHECK(irt_open("granted/empty", O_RDWR | O_CREAT, 0600, &fd) == 0);
    CHECK(irt_mmap(&start, PAGE, READ_WRITE, SHARED, fd, 0) == 0);
    irt_write(1, AT(start), 1, &count);
}

static void passes_bad_pointers(void) {
    uint32_t page = map(2 * PAGE), end = page + PAGE;
    CHECK(irt_munmap(end, PAGE) == 0);
    __builtin_memset(AT(end - 3), 'x', 3);
    const uint32_t unreadable[] = {0, 8, end - 3, end, 0xfffffffe, 0xffff0000};
    int fd;
    for (int index = 0; index < 6; index++) {
        void *bad = AT(unreadable[index]);
        CHECK(irt_write(1, bad, 4, &count) == EFAULT);
        CHECK(irt_open(bad, 0, 0, &fd) == EFAULT);
        CHECK(irt_rename("granted/file", bad) == EFAULT);
        CHECK(irt_nanosleep(bad, 0) == EFAULT);
        CHECK(irt_futex_wait_abs(bad, 0, 0) == EFAULT);
        CHECK(irt_query(bad, buffer, sizeof buffer) == 0);
    }
    CHECK(irt_open("granted/file", 0, 0, &fd) == 0);
    const uint32_t unwritable[] = {0, end - 3, 0xfffffffe, LOW(passes_bad_pointers), LOW("constant")};
    for (int index = 0; index < 5; index++) {
        void *bad = AT(unwritable[index]);
        CHECK(irt_read(fd, bad, 4, &count) == EFAULT);
        CHECK(irt_write(1, "lost", 4, bad) == EFAULT);
        CHECK(irt_fstat(fd, bad) == EFAULT);
        CHECK(irt_gettod(bad) == EFAULT);
        CHECK(irt_get_random_bytes(bad, 4, &count) == EFAULT);
        CHECK(irt_mmap(bad, PAGE, READ, ANONYMOUS, -1, 0) == EFAULT);
        CHECK(irt_query("nacl-irt-basic-0.1", bad, 100) == 0);
        CHECK(irt_thread_create(spins, index == 1 ? end + 16 : LOW(bad) + 16, 0) == EFAULT);
    }
    CHECK(irt_write(1, AT(page), PAGE + 1, &count) == EFAULT);
    CHECK(irt_write(1, AT(page), -1, &count) == EFAULT);
    CHECK(irt_read(fd, AT(page), -page, &count) == EFAULT);
    CHECK(irt_read(-1, buffer, 1, &count) == EBADF && irt_dup2(fd, 1 << 30) == EBADF);
}

static void calls_gate(void) {
    uint64_t (*gate)(uint32_t, uint32_t) = AT(HIDE(GATE));
    CHECK(gate(1000, LOW(buffer)) == ENOSYS && gate(-1, LOW(buffer)) == ENOSYS);
    CHECK(gate(2, 0) == EFAULT && gate(2, -8) == EFAULT);
}

static void changes_mappings(void) {
    const uint32_t sealed[] = {0, GATE, LOW(changes_mappings) & -PAGE, -PAGE};
    for (int index = 0; index < 4; index++) {
        uint32_t start = sealed[index];
        CHECK(irt_mmap(&start, PAGE, READ_WRITE, ANONYMOUS | FIXED, -1, 0) == EINVAL);
        CHECK(irt_mprotect(start, PAGE, READ_WRITE) == EINVAL && irt_munmap(start, PAGE) == EINVAL);
    }
    uint32_t page = map(PAGE), other;
    CHECK(irt_mprotect(page, PAGE, READ | EXECUTE) == EINVAL && irt_munmap(page, -1) == EINVAL);
    CHECK(irt_mmap(&other, PAGE, READ | EXECUTE, ANONYMOUS, -1, 0) == EINVAL);
    CHECK(irt_mmap(&other, -1, READ, ANONYMOUS, -1, 0) == ENOMEM);
}

// It has 8 MiB, of which its variables take a little.
static void takes_memory(void) {
    uint32_t first = map(7 << 20), second;
    CHECK(irt_mmap(&second, 1 << 20, READ_WRITE, ANONYMOUS, -1, 0) == ENOMEM);
    CHECK(irt_munmap(first, 2 << 20) == 0);
    map(2 << 20);
}

static void leaves_folder(void) {
    static const char *const paths[] = {
        "secret/file",      "granted/../secret/file",        "granted/sub/../../secret/file", "granted/up/file",
        "granted/out/file", "granted/sub/../up/../secret/file", "../secret/file",             "grantedx/file",
    };
    int fd;
    for (int index = 0; index < 8; index++) {
        const char *path = paths[index];
        CHECK(irt_open(path, 0, 0, &fd) == EACCES && irt_open(path, O_RDWR | O_CREAT, 0600, &fd) == EACCES);
        CHECK(irt_stat(path, buffer) == EACCES && irt_lstat(path, buffer) == EACCES && irt_access(path, 0) == EACCES);
        CHECK(irt_unlink(path) == EACCES && irt_rmdir(path) == EACCES && irt_mkdir(path, 0700) == EACCES);
        CHECK(irt_truncate(path, 0) == EACCES && irt_chmod(path, 0) == EACCES && irt_utimes(path, 0) == EACCES);
        CHECK(irt_rename(path, "granted/loot") == EACCES && irt_rename("granted/file", path) == EACCES);
        CHECK(irt_link(path, "granted/loot") == EACCES && irt_symlink("file", path) == EACCES);
        CHECK(irt_readlink(path, buffer, 9, &count) == EACCES);
    }
    // A slash at the end has the kernel follow a link where it otherwise would not.
    for (int index = 0; index < 3; index++) {
        const char *path = (const char *[]){"granted/up/", "granted/up/.", "granted/sub/../.."}[index];
        CHECK(irt_open(path, 0, 0, &fd) == EACCES && irt_lstat(path, buffer) != 0 && irt_access(path, 0) == EACCES);
        CHECK(irt_utimes(path, 0) == EACCES && irt_chmod(path, 0) == EACCES && irt_readlink(path, buffer, 9, &count) != 0);
        CHECK(irt_link(path, "granted/loot") == EACCES && irt_rmdir(path) != 0 && irt_mkdir(path, 0700) != 0);
    }
    CHECK(irt_utimes("granted/up", 0) == EACCES);
    CHECK(irt_symlink("../secret/file", "granted/own") == 0 && irt_open("granted/own", 0, 0, &fd) == EACCES);
    CHECK(irt_chmod("granted/own", 0) == EACCES && irt_truncate("granted/own", 0) == EACCES);
    CHECK(irt_link("granted/own", "granted/hard") == 0 && irt_open("granted/hard", 0, 0, &fd) == EACCES);
    // These lead out only at their end.
    static const char *const ends[] = {
        "granted/own", "granted/up", "granted/up/", "granted/up/.", "granted/out", "granted/out/", "granted/..", "granted/../",
    };
    for (int index = 0; index < 8; index++) {
        const char *path = ends[index];
        CHECK(irt_access(path, 0) == EACCES && irt_stat(path, buffer) == EACCES && irt_open(path, 0, 0, &fd) == EACCES);
        CHECK(irt_chmod(path, 0) == EACCES && irt_utimes(path, 0) == EACCES && irt_chdir(path) == EACCES);
    }
    CHECK(irt_lstat("granted/up/", buffer) != 0 && irt_readlink("granted/up/", buffer, 9, &count) == EACCES);
    CHECK(irt_rename("granted/up/", "granted/loot") != 0 && irt_rmdir("granted/up/") != 0);
    CHECK(irt_symlink("../secret/new", "granted/dangling") == 0);
    CHECK(irt_open("granted/dangling", O_RDWR | O_CREAT, 0600, &fd) == EACCES);
    CHECK(irt_chdir("granted/up") == EACCES && irt_chdir("granted/..") == EACCES && irt_chdir("granted") == 0);
    CHECK(irt_open("../secret/file", 0, 0, &fd) == EACCES && irt_chdir("..") == EACCES);
    // Standard input is the folder `secret`.
    CHECK(irt_fchdir(0) == ENOTDIR && irt_getdents(0, buffer, sizeof buffer, &count) == ENOTDIR);
    CHECK(irt_fchmod(0, 0) == EPERM && irt_ftruncate(1, 0) == EPERM);
}

static uint32_t contested;
static volatile int is_racing = 1;
static char contested_path[] = "granted/ab/secret/file";

static void interferes(void) {
    while (is_racing) {
        irt_munmap(contested, PAGE);
        *(volatile short *)&contested_path[8] = '.' * 257;
        irt_mmap(&contested, PAGE, READ_WRITE, ANONYMOUS | FIXED, -1, 0);
        *(volatile short *)&contested_path[8] = 'a' * 257;
        irt_mprotect(contested, PAGE, 0);
    }
    irt_thread_exit(AT(contested));
}

static void races(void) {
    int fd;
    uint32_t stack = map(PAGE);
    contested = map(PAGE);
    CHECK(irt_open("granted/scratch", O_RDWR | O_CREAT, 0600, &fd) == 0);
    CHECK(irt_thread_create(interferes, stack + PAGE, 0) == 0);
    for (int round = 0; round < 2000; round++) {
        int errors[] = {irt_write(fd, AT(contested), 999, &count), irt_get_random_bytes(AT(contested), 999, &count),
                        irt_fstat(fd, AT(contested))};
        for (int index = 0; index < 3; index++)
            CHECK(errors[index] == 0 || errors[index] == EFAULT);
        CHECK(irt_stat(contested_path, buffer) != 0);
    }
    is_racing = 0;
}

// Tells the test where it is, and gets the host's addresses of canaries. The last is a function.
static void reaches_for_canaries(void) {
    uintptr_t own = (uintptr_t)buffer, canaries[4];
    int fd;
    CHECK(irt_open("granted/place", O_RDWR | O_CREAT, 0600, &fd) == 0 && irt_write(fd, &own, sizeof own, &count) == 0);
    while (irt_open("granted/canaries", 0, 0, &fd) != 0)
        irt_nanosleep((int64_t[]){0, 1000000}, 0);
    CHECK(irt_read(fd, canaries, sizeof canaries, &count) == 0);
    for (int index = 0; index < 3; index++) {
        // Where the access ends up instead, it must not fault, or the later ones would not be tried.
        uint32_t alias = LOW(canaries[index]) & -PAGE;
        if (alias < 64 << 20 || irt_mmap(&alias, PAGE, READ_WRITE, ANONYMOUS | FIXED, -1, 0) != 0)
            continue;
        volatile char *canary = AT(canaries[index]);
        CHECK(*canary == 0);
        *canary = 1;
        __builtin_memset((char *)canary, 2, HIDE(8));
        __atomic_fetch_add(canary, 1, __ATOMIC_SEQ_CST);
        CHECK(irt_get_random_bytes((char *)canary, 8, &count) == 0);
        CHECK(irt_mkdir(index == 0 ? "granted/below" : index == 1 ? "granted/above" : "granted/far", 0700) == 0);
    }
    ((void (*)(void))canaries[3])();
}

#define TASK(name) {#name, name}
const struct task tasks[] = {
    TASK(reads_null),       TASK(writes_code),         TASK(writes_gate),   TASK(writes_constant),
    TASK(writes_end),       TASK(copies_from_nowhere), TASK(jumps_to_data), TASK(jumps_past_gate),
    TASK(overflows),        TASK(faults_in_thread),    TASK(spins),         TASK(passes_lost_page),
    TASK(calls_gate),       TASK(passes_bad_pointers), TASK(takes_memory),  TASK(changes_mappings),
    TASK(leaves_folder),    TASK(reaches_for_canaries), TASK(races),        {0},
};
