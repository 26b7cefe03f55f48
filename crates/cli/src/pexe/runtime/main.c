// The start of a pexe, and the tables of functions that it can ask for.

#include "runtime.h"

#include "files.h"
#include "memory.h"
#include "threads.h"

#include <sched.h>
#include <sys/random.h>

enum { MAIN_STACK_BYTES = 16 << 20 };
// The key, in the auxiliary vector, of the function that fills tables.
enum { QUERY_KEY = 32 };
enum { NACL_SC_PROCESSORS = 1, NACL_SC_PAGE_SIZE = 2 };

void __pexe_start(address information);

static int irt_gettod(address time) {
    struct timeval now;
    gettimeofday(&now, NULL);
    store_time(time, now.tv_sec, now.tv_usec);
    return 0;
}

static int irt_clock(address ticks) {
    *AT(uint32_t, ticks) = clock();
    return 0;
}

static int irt_nanosleep(address duration, address remainder) {
    struct timespec time = load_time(duration);
    int error = outcome(nanosleep(&time, &time));
    if (error == EINTR && remainder)
        store_time(remainder, time.tv_sec, time.tv_nsec);
    return error;
}

static int irt_sysconf(int name, address value) {
    switch (name) {
    case NACL_SC_PROCESSORS: return outcome_to(value, sysconf(_SC_NPROCESSORS_ONLN));
    case NACL_SC_PAGE_SIZE: return outcome_to(value, NACL_PAGE);
    default: return EINVAL;
    }
}

// Native Client has the first four clocks of Linux.
static int ask_clock(int (*ask)(clockid_t, struct timespec *), uint32_t clock, address answer) {
    struct timespec time;
    int error = clock > CLOCK_THREAD_CPUTIME_ID ? EINVAL : outcome(ask(clock, &time));
    if (!error && answer)
        store_time(answer, time.tv_sec, time.tv_nsec);
    return error;
}

static int irt_clock_getres(uint32_t clock, address time) { return ask_clock(clock_getres, clock, time); }
static int irt_clock_gettime(uint32_t clock, address time) { return ask_clock(clock_gettime, clock, time); }
static int irt_getpid(address id) { return outcome_to(id, getpid()); }

static int irt_random(address buffer, uint32_t size, address done) {
    return outcome_to(done, getrandom(AT(void, buffer), size, 0));
}

static void *const basic[] = {exit, irt_gettod, irt_clock, irt_nanosleep, sched_yield, irt_sysconf};
static void *const descriptors[] = {
    irt_close,    irt_dup,    irt_dup2,   irt_read,  irt_write,     irt_seek,      irt_fstat,
    irt_getdents, irt_fchdir, irt_fchmod, irt_fsync, irt_fdatasync, irt_ftruncate, irt_isatty,
};
static void *const paths[] = {
    irt_open,  irt_stat, irt_mkdir,  irt_rmdir,   irt_chdir, irt_getcwd, irt_unlink,   irt_truncate,
    irt_lstat, irt_link, irt_rename, irt_symlink, irt_chmod, irt_access, irt_readlink, irt_utimes,
};
static void *const memory[] = {irt_mmap, irt_munmap, irt_mprotect};
static void *const tls[] = {irt_tls_init, __pexe_thread_pointer};
static void *const threads[] = {irt_thread_create, irt_thread_exit, irt_thread_nice};
static void *const futexes[] = {irt_futex_wait, irt_futex_wake};
static void *const clocks[] = {irt_clock_getres, irt_clock_gettime};
static void *const randomness[] = {irt_random};
static void *const process[] = {irt_getpid};

// An earlier version of an interface is the start of the later one.
static const struct interface {
    const char *name;
    void *const *functions;
    uint32_t count;
} interfaces[] = {
    {"nacl-irt-basic-0.1", basic, COUNT(basic)},
    {"nacl-irt-fdio-0.1", descriptors, 8},
    {"nacl-irt-dev-fdio-0.1", descriptors, 8},
    {"nacl-irt-dev-fdio-0.2", descriptors, 13},
    {"nacl-irt-dev-fdio-0.3", descriptors, COUNT(descriptors)},
    {"nacl-irt-filename-0.1", paths, 2},
    {"nacl-irt-dev-filename-0.2", paths, 7},
    {"nacl-irt-dev-filename-0.3", paths, COUNT(paths)},
    {"nacl-irt-memory-0.3", memory, COUNT(memory)},
    {"nacl-irt-tls-0.1", tls, COUNT(tls)},
    {"nacl-irt-thread-0.1", threads, COUNT(threads)},
    {"nacl-irt-futex-0.1", futexes, COUNT(futexes)},
    {"nacl-irt-clock_get-0.1", clocks, COUNT(clocks)},
    {"nacl-irt-random-0.1", randomness, COUNT(randomness)},
    {"nacl-irt-dev-getpid-0.1", process, COUNT(process)},
};

static uint32_t query(address name, address table, uint32_t size) {
    for (const struct interface *found = interfaces; found < interfaces + COUNT(interfaces); found++) {
        if (strcmp(found->name, AT(char, name)) != 0 || size < found->count * sizeof(address))
            continue;
        for (uint32_t index = 0; index < found->count; index++)
            AT(address, table)[index] = ADDRESS_OF(found->functions[index]);
        return found->count * sizeof(address);
    }
    // The program goes on, since some fall back to the console.
    if (strstr(AT(char, name), "ppapi"))
        fprintf(stderr, "%s: this program asks for a web browser's interfaces (%s), "
                        "but Subzero runs only console programs\n",
                program_invocation_name, AT(char, name));
    return 0;
}

static address allocate(uint32_t size) {
    address start;
    if (map_anywhere(&start, whole_pages(size), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
        fprintf(stderr, "%s: there is no free memory below 4 GiB\n", program_invocation_name);
        exit(EXIT_FAILURE);
    }
    return start;
}

static uint32_t count_strings(char **strings) {
    uint32_t count = 0;
    while (strings[count])
        count++;
    return count;
}

// Copies `strings` to the program's memory, and writes their addresses and a zero to `list`. Returns its end.
static address *copy_strings(address *list, char **strings) {
    uint32_t size = 1;
    for (char **string = strings; *string; string++)
        size += strlen(*string) + 1;
    for (char *copy = AT(char, allocate(size)); *strings; strings++) {
        *list++ = ADDRESS_OF(copy);
        copy = stpcpy(copy, *strings) + 1;
    }
    *list++ = 0;
    return list;
}

static address information;

static void start_program(void) {
    __pexe_start(information);
    exit(EXIT_SUCCESS);
}

int main(int argc, char **argv, char **envp) {
    uint32_t envc = count_strings(envp);
    // The first word would name a function to call at the end.
    const address head[] = {0, envc, argc}, auxiliary[] = {QUERY_KEY, ADDRESS_OF(query), 0, 0};
    information = allocate(sizeof head + (argc + 1 + envc + 1) * sizeof(address) + sizeof auxiliary);
    address *lists = mempcpy(AT(void, information), head, sizeof head);
    memcpy(copy_strings(copy_strings(lists, argv), envp), auxiliary, sizeof auxiliary);

    address stack = allocate(MAIN_STACK_BYTES);
    mprotect(AT(void, stack), NACL_PAGE, PROT_NONE);
    run_thread((struct thread){start_program, stack + MAIN_STACK_BYTES, 0});
    pthread_exit(NULL);
}
