// A WASI command without a C library. It does the task that its first argument names.

#include <stdint.h>

#define WASI(name, ...) __attribute__((import_module("wasi_snapshot_preview1"), import_name(#name))) int name(__VA_ARGS__)
typedef struct {
    const void *start;
    unsigned size;
} buffer;
WASI(args_get, char **, char *);
WASI(environ_get, char **, char *);
WASI(environ_sizes_get, unsigned *, unsigned *);
WASI(clock_time_get, int, uint64_t, uint64_t *);
WASI(random_get, void *, unsigned);
WASI(poll_oneoff, const void *, void *, unsigned, unsigned *);
WASI(fd_close, int);
WASI(fd_fdstat_get, int, void *);
WASI(fd_fdstat_set_flags, int, int);
WASI(fd_filestat_get, int, void *);
WASI(fd_filestat_set_size, int, uint64_t);
WASI(fd_filestat_set_times, int, uint64_t, uint64_t, int);
WASI(fd_pread, int, const buffer *, unsigned, uint64_t, unsigned *);
WASI(fd_pwrite, int, const buffer *, unsigned, uint64_t, unsigned *);
WASI(fd_prestat_get, int, unsigned *);
WASI(fd_prestat_dir_name, int, char *, unsigned);
WASI(fd_read, int, const buffer *, unsigned, unsigned *);
WASI(fd_readdir, int, void *, unsigned, uint64_t, unsigned *);
WASI(fd_renumber, int, int);
WASI(fd_seek, int, int64_t, int, uint64_t *);
WASI(fd_write, int, const buffer *, unsigned, unsigned *);
WASI(path_create_directory, int, const char *, unsigned);
WASI(path_filestat_get, int, int, const char *, unsigned, void *);
WASI(path_filestat_set_times, int, int, const char *, unsigned, uint64_t, uint64_t, int);
WASI(path_link, int, int, const char *, unsigned, int, const char *, unsigned);
WASI(path_open, int, int, const char *, unsigned, int, uint64_t, uint64_t, int, int *);
WASI(path_readlink, int, const char *, unsigned, char *, unsigned, unsigned *);
WASI(path_remove_directory, int, const char *, unsigned);
WASI(path_rename, int, const char *, unsigned, int, const char *, unsigned);
WASI(path_symlink, const char *, unsigned, int, const char *, unsigned);
WASI(path_unlink_file, int, const char *, unsigned);
WASI(sock_shutdown, int, int);
__attribute__((import_module("wasi_snapshot_preview1"), import_name("proc_exit"))) void proc_exit(int);

enum { EACCES = 2, EBADF = 8, EEXIST = 20, EFAULT = 21, ELOOP = 32, ENOENT = 44, ENOTDIR = 54, ENOTEMPTY = 55 };
enum { ENOTSOCK = 57, EPERM = 63, GRANTED = 3, FOLLOW = 1, CREATE = 1, DIRECTORY = 2, EXCLUSIVE = 4, READ = 2, WRITE = 64 };
enum { KIND = 2, LINKS, SIZE, ACCESSED, MODIFIED };

#define CHECK(condition) ((condition) ? (void)0 : (print("wrong: " #condition "\n"), proc_exit(1)))
#define PATH(text) (text), length(text)
#define OPEN(text, how, rights) path_open(GRANTED, FOLLOW, PATH(text), how, rights, 0, 0, &fd)

static unsigned count;
static int fd;
static uint64_t status[8], position;
static char text[4096], *strings[9];

static unsigned length(const char *string) { return *string ? 1 + length(string + 1) : 0; }
static int starts(const char *a, const char *b) { return !*b || (*a == *b && starts(a + 1, b + 1)); }
static void print(const char *string) { fd_write(1, &(buffer){PATH(string)}, 1, &count); }

static void uses_files(void) {
    unsigned granted[2];
    CHECK(fd_prestat_get(GRANTED, granted) == 0 && granted[0] == 0 && granted[1] == 4 && fd_prestat_get(4, granted) == EBADF);
    CHECK(fd_prestat_dir_name(GRANTED, text, 4) == 0 && starts(text, "/own"));
    CHECK(path_create_directory(GRANTED, PATH("new")) == 0 && OPEN("new/a", CREATE | EXCLUSIVE, READ | WRITE) == 0 && fd == 4);
    CHECK(OPEN("new/a", CREATE | EXCLUSIVE, WRITE) == EEXIST && OPEN("new/a", DIRECTORY, READ) == ENOTDIR);
    CHECK(fd_write(fd, (buffer[]){{"abc", 3}, {0, 0}, {"defg", 4}}, 3, &count) == 0 && count == 7);
    CHECK(fd_pwrite(fd, &(buffer){"X", 1}, 1, 2, &count) == 0 && fd_seek(fd, -6, 2, &position) == 0 && position == 1);
    CHECK(fd_read(fd, (buffer[]){{text + 2, 9}, {text, 2}}, 2, &count) == 0 && count == 6 && starts(text + 2, "bXdefg"));
    CHECK(fd_pread(fd, (buffer[]){{text + 2, 1}, {text, 2}}, 2, 3, &count) == 0 && count == 3 && starts(text, "efd"));
    CHECK(fd_fdstat_set_flags(fd, 1) == 0 && fd_fdstat_get(fd, status) == 0 && status[0] == (1 << 16 | 4));
    CHECK(fd_filestat_set_size(fd, 2) == 0 && fd_filestat_set_times(fd, 0, 5000000007, 4) == 0);
    CHECK(fd_filestat_get(fd, status) == 0 && status[KIND] == 4 && status[SIZE] == 2 && status[MODIFIED] == 5000000007);
    CHECK(path_symlink(PATH("a"), GRANTED, PATH("new/b")) == 0 && path_open(GRANTED, 0, PATH("new/b"), 0, READ, 0, 0, &fd) == ELOOP);
    CHECK(path_readlink(GRANTED, PATH("new/b"), text, 9, &count) == 0 && count == 1 && text[0] == 'a');
    CHECK(path_link(GRANTED, FOLLOW, PATH("new/b"), GRANTED, PATH("c")) == 0 && path_rename(GRANTED, PATH("c"), GRANTED, PATH("d")) == 0);
    CHECK(path_filestat_set_times(GRANTED, FOLLOW, PATH("new/b"), 9, 0, 1) == 0 && path_filestat_get(GRANTED, 0, PATH("d"), status) == 0);
    CHECK(status[LINKS] == 2 && status[ACCESSED] == 9 && status[MODIFIED] == 5000000007);
    CHECK(path_unlink_file(GRANTED, PATH("new/b")) == 0 && path_remove_directory(GRANTED, PATH("new")) == ENOTEMPTY);
    CHECK(OPEN("d", 0, READ) == 0 && fd_write(fd, &(buffer){"x", 1}, 1, &count) == EBADF && OPEN("c", 0, READ) == ENOENT);
    CHECK(OPEN("new", DIRECTORY, -1) == 0 && fd_readdir(fd, text, 30, 0, &count) == 0 && count == 30 && text[24] == '.');
    CHECK(fd_readdir(fd, text, 99, 2, &count) == 0 && count == 25 && text[0] == 3 && text[20] == 4 && text[24] == 'a');
    CHECK(fd_renumber(fd, 4) == 0 && fd_close(fd) == EBADF && path_unlink_file(4, PATH("a")) == 0);
    CHECK(fd_renumber(4, 9) == EBADF && fd_renumber(1, 4) == 0 && fd_renumber(4, 1) == 0);
}

static void waits(void) {
    uint64_t before, after, events[2][4], soon[2][6] = {{7, 0, 1, 10000000}, {8, 0, 1, -1}}, ready[2][6] = {{7, 0, 1, -1}, {8, 2, 1}};
    CHECK(clock_time_get(1, 0, &before) == 0 && poll_oneoff(soon, events, 2, &count) == 0 && count == 1 && events[0][0] == 7);
    CHECK(clock_time_get(1, 0, &after) == 0 && after - before >= 10000000);
    CHECK(poll_oneoff(ready, events, 2, &count) == 0 && count == 1 && events[0][0] == 8 && events[0][1] == 2 << 16);
    CHECK(random_get(events, sizeof events) == 0 && events[1][2] != events[1][3] && sock_shutdown(1, 0) == ENOTSOCK);
}

static void passes_bad_pointers(void) {
    char *end = (char *)(__builtin_wasm_memory_size(0) << 16), *const places[] = {end - 3, end, (char *)-2};
    for (int index = 0; index < 3; index++) {
        void *bad = places[index];
        CHECK(fd_write(1, &(buffer){bad, 4}, 1, &count) == EFAULT && fd_write(1, bad, 1, &count) == EFAULT);
        CHECK(fd_write(1, &(buffer){"lost", 4}, 1, bad) == EFAULT && fd_read(0, &(buffer){bad, 4}, 1, &count) == EFAULT);
        CHECK(random_get(bad, 4) == EFAULT && args_get(bad, text) == EFAULT && args_get(strings, bad) == EFAULT);
        CHECK(path_unlink_file(GRANTED, bad, 4) == EFAULT && fd_filestat_get(GRANTED, bad) == EFAULT);
        CHECK(poll_oneoff(bad, text, 1, &count) == EFAULT && fd_readdir(GRANTED, bad, 99, 0, &count) == EFAULT);
    }
    CHECK(fd_write(1, &(buffer){text, -1}, 1, &count) == EFAULT && fd_write(1, (buffer *)text, 1 << 29, &count) == EFAULT);
}

static void leaves_folder(void) {
    static const char *const paths[] = {"../secret/file", "sub/../../secret/file", "up/file", "out/file", "/secret/file"};
    for (int index = 0; index < 5; index++) {
        const char *path = paths[index];
        CHECK(OPEN(path, 0, READ) == EACCES && OPEN(path, CREATE, WRITE) == EACCES);
        CHECK(path_filestat_get(GRANTED, 0, PATH(path), status) == EACCES && path_unlink_file(GRANTED, PATH(path)) == EACCES);
        CHECK(path_link(GRANTED, FOLLOW, PATH(path), GRANTED, PATH("loot")) == EACCES);
        CHECK(path_rename(GRANTED, PATH(path), GRANTED, PATH("loot")) == EACCES);
    }
    CHECK(path_filestat_set_times(GRANTED, 0, PATH("up/"), 0, 0, 4) == EACCES);
    CHECK(path_filestat_set_times(GRANTED, 0, PATH(".."), 0, 0, 4) == EACCES);
    CHECK(path_filestat_set_times(GRANTED, FOLLOW, PATH("up"), 0, 0, 4) == EACCES);
    CHECK(path_open(GRANTED, 0, PATH("up/"), 0, READ, 0, 0, &fd) == EACCES);
    CHECK(path_symlink(PATH("../secret/file"), GRANTED, PATH("own")) == 0 && OPEN("own", 0, READ) == EACCES);
    CHECK(path_link(GRANTED, FOLLOW, PATH("own"), GRANTED, PATH("loot")) == EACCES && OPEN("..", DIRECTORY, READ) == EACCES);
    // Standard input is the folder `secret`.
    CHECK(path_open(0, 0, PATH("file"), 0, READ, 0, 0, &fd) == ENOTDIR && fd_readdir(0, text, 99, 0, &count) == ENOTDIR);
    CHECK(fd_filestat_set_times(0, 0, 0, 4) == EPERM);
}

// It has 8 MiB.
static void takes_memory(void) { CHECK(__builtin_wasm_memory_grow(0, 100) != -1 && __builtin_wasm_memory_grow(0, 30) == -1); }

static void prints_environment(void) {
    unsigned variables, size;
    CHECK(environ_sizes_get(&variables, &size) == 0 && environ_get(strings, text) == 0);
    for (unsigned index = 0; index < variables; index++)
        print(strings[index]), print(" "), size -= length(strings[index]) + 1;
    CHECK(size == 0);
}

static void exits(void) { proc_exit(7); }
static void reads_outside(void) { count = *(volatile int *)-8; }

static void spins(void) {
    for (;;)
        *(volatile unsigned *)&count;
}

#define TASK(name) starts(strings[1], #name) ? name:
void _start(void) {
    args_get(strings, text);
    void (*volatile task)(void) = TASK(uses_files) TASK(waits) TASK(passes_bad_pointers) TASK(leaves_folder)
        TASK(takes_memory) TASK(prints_environment) TASK(exits) TASK(reads_outside) TASK(spins) 0;
    task();
    print("done\n");
}
