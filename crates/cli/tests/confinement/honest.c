// What a program must be able to do. The test has made the folder `granted`.

#include "irt.h"

static unsigned char bytes[400];

// Byte loops that clang cannot turn into the calls under test.
static void reset(void) {
    for (unsigned at = 0; at < sizeof bytes; at++)
        ((volatile unsigned char *)bytes)[at] = at * 7;
}

static void copies(void) {
    for (unsigned size = 0; size < 170; size++)
        for (unsigned to = 80; to < 120; to += 3) {
            unsigned from = 40 + (size * 5 + to * 11) % 120;
            reset();
            // A pexe passes pointers with either upper half.
            __builtin_memmove(size % 2 ? AT(LOW(bytes + to)) : bytes + to, bytes + from, HIDE(size));
            for (unsigned at = 0; at < sizeof bytes; at++)
                CHECK(HIDE(bytes[at]) == (unsigned char)((at - to < size ? at - to + from : at) * 7));
            reset();
            __builtin_memset(bytes + to, HIDE(0x1a5), HIDE(size));
            __builtin_memcpy(bytes + 1, bytes + to, HIDE(size % 70));
            for (unsigned at = 0; at < sizeof bytes; at++)
                CHECK(HIDE(bytes[at]) == (at - to < size || at - 1 < size % 70 ? 0xa5 : (unsigned char)(at * 7)));
        }
}

// clang computes the right side.
#define DIVIDES(type, a, b) CHECK(HIDE((type)(a)) / HIDE((type)(b)) == (type)(a) / (type)(b) && \
                                  HIDE((type)(a)) % HIDE((type)(b)) == (type)(a) % (type)(b))
#define DIVIDE(a, b) DIVIDES(int, a, b), DIVIDES(unsigned, a, b), DIVIDES(int64_t, a, b), DIVIDES(uint64_t, a, b)
#define CONVERTS(from, to, a) CHECK((to)HIDE((from)(a)) == (to)(from)(a))
#define TO_FLOATS(a) CONVERTS(int64_t, float, a), CONVERTS(int64_t, double, a), CONVERTS(uint64_t, float, a), \
                     CONVERTS(uint64_t, double, a)
#define FROM_FLOATS(to, a) CONVERTS(float, to, a), CONVERTS(double, to, a)

static void computes(void) {
    DIVIDE(0, 3), DIVIDE(7, 7), DIVIDE(100, 7), DIVIDE(-100, 7), DIVIDE(100, -7), DIVIDE(-100, -7), DIVIDE(-1, 1);
    DIVIDE(INT64_MIN, 3), DIVIDE(INT32_MIN, 2), DIVIDE(0x123456789abcdef0, 0x1fedcba98), DIVIDE(5, 0x180000000);
    TO_FLOATS(0), TO_FLOATS(-1), TO_FLOATS(INT64_MIN), TO_FLOATS(0x123456789abcdef1), TO_FLOATS(0x1000001);
    TO_FLOATS(0x4000004000000001), TO_FLOATS(0x4000004000000000), TO_FLOATS(-0x20000020000001);
    FROM_FLOATS(int64_t, 0.9), FROM_FLOATS(int64_t, -12345678901.5), FROM_FLOATS(int64_t, -0x1p63);
    FROM_FLOATS(uint64_t, -0.5), FROM_FLOATS(uint64_t, 4294967296.75), FROM_FLOATS(uint64_t, 1.7e19);
    CHECK(__builtin_fmod(HIDE(-47.5), HIDE(10.0)) == -7.5 && __builtin_fmodf(HIDE(47.5f), HIDE(10.f)) == 7.5f);
    static _Atomic uint64_t wide;
    wide = 0xffffffff;
    CHECK(++wide == 0x100000000 && wide == 0x100000000);
}

static void uses_files(void) {
    enum { LARGE = 5 << 20, MODE = 4, SIZE = 10, MODIFIED = 18 };
    char text[100] = {0}, *large = AT(map(LARGE));
    uint32_t status[26], start;
    int fd, folder;
    int64_t position;
    CHECK(irt_mkdir("granted/new/", 0700) == 0 && irt_chdir("/granted/sub/../new") == 0);
    CHECK(irt_getcwd(text, sizeof text) == 0 && equal(text, "/granted/new"));
    CHECK(irt_open("a", O_RDWR | O_CREAT | O_EXCL, 04700, &fd) == 0 && fd == 3);
    CHECK(irt_open("./a", O_RDWR | O_CREAT | O_EXCL, 0600, &folder) == EEXIST && irt_stat("a/", status) == ENOTDIR);
    large[LARGE - 1] = 'z';
    CHECK(irt_write(fd, large, LARGE, &count) == 0 && count == LARGE);
    CHECK(irt_seek(fd, 1, 0, &position) == 0 && irt_read(fd, large, LARGE, &count) == 0);
    CHECK(count == LARGE - 1 && large[LARGE - 2] == 'z');
    CHECK(irt_mmap(&start, PAGE, READ_WRITE, SHARED, fd, PAGE) == 0);
    *(char *)AT(start) = 'm';
    CHECK(irt_seek(fd, PAGE, 0, &position) == 0 && irt_read(fd, text, 1, &count) == 0 && text[0] == 'm');
    CHECK(irt_symlink("a", "b") == 0 && irt_readlink("b", text, 9, &count) == 0 && count == 1 && text[0] == 'a');
    CHECK(irt_truncate("b", 5) == 0 && irt_utimes("b", (int64_t[]){1, 0, 77, 0}) == 0 && irt_stat("../new/b", status) == 0);
    CHECK(status[MODE] == 0100700 && status[SIZE] == 5 && status[MODIFIED] == 77);
    CHECK(irt_link("a", "c") == 0 && irt_rename("c", "../sub/d") == 0 && irt_unlink("b") == 0);
    CHECK(irt_chmod("a", 0640) == 0 && irt_access("../sub/d", 4) == 0 && irt_access("c", 0) == ENOENT);
    CHECK(irt_open(".", 0, 0, &folder) == 0 && irt_chdir("..") == 0 && irt_fchdir(folder) == 0 && irt_access("a", 0) == 0);
    for (int pass = 0; pass < 2; pass++) {
        for (int entry = 0; entry < 3; entry++) {
            CHECK(irt_getdents(folder, text, 30, &count) == 0 && count == 24);
            CHECK(equal(text + 18, (const char *[]){".", "..", "a"}[entry]));
        }
        CHECK(irt_getdents(folder, text, 30, &count) == 0 && count == 0 && irt_seek(folder, 0, 0, &position) == 0);
    }
    CHECK(irt_dup2(1, 9) == 0 && irt_close(1) == 0 && irt_write(1, "", 0, &count) == EBADF && irt_dup2(9, 1) == 0);
}

static int word;

static void waits(void) {
    while (__atomic_load_n(&word, __ATOMIC_SEQ_CST) == 0)
        irt_futex_wait_abs(&word, 0, 0);
    print("done\n");
    irt_thread_exit(0);
}

// The program lasts until its last thread ends.
static void outlives_main(void) {
    CHECK(irt_thread_create(waits, map(PAGE) + PAGE, 0) == 0 && irt_nanosleep((int64_t[]){0, 20000000}, 0) == 0);
    __atomic_store_n(&word, 1, __ATOMIC_SEQ_CST);
    unsigned woken;
    CHECK(irt_futex_wake(&word, 1, &woken) == 0);
    irt_thread_exit(0);
}

static void prints_environment(void) {
    for (uint32_t *variable = information + 4 + information[2]; *variable; variable++)
        print(AT(*variable)), print(" ");
}

#define TASK(name) {#name, name}
const struct task tasks[] = {TASK(copies), TASK(computes), TASK(uses_files), TASK(outlives_main), TASK(prints_environment), {0}};
