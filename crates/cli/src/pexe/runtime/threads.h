// Threads, their pointers and futexes. Each thread starts on a stack of the C library's, which may lie anywhere,
// switches to one in the program's memory, and comes back to end.
#pragma once

#include "runtime.h"

#include <linux/futex.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

enum { NATIVE_STACK_BYTES = 256 << 10, STACK_ALIGN = 16 };

struct thread {
    void (*start)(void);
    address stack_top, pointer;
};

static __thread address thread_pointer;
static __thread ucontext_t native_context;
// The word that tells the program when this thread no longer uses its stack.
static __thread address stack_flag;

address __pexe_thread_pointer(void) {
    return thread_pointer;
}

static int irt_tls_init(address pointer) {
    thread_pointer = pointer;
    return 0;
}

static void run_thread(struct thread thread) {
    // The program does not say how large a stack is, and only its top matters.
    enum { NOMINAL_BYTES = 4096 };
    ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = AT(void, thread.stack_top / STACK_ALIGN * STACK_ALIGN - NOMINAL_BYTES);
    context.uc_stack.ss_size = NOMINAL_BYTES;
    context.uc_link = &native_context;
    makecontext(&context, thread.start, 0);
    thread_pointer = thread.pointer;
    swapcontext(&native_context, &context);
    if (stack_flag)
        __atomic_store_n(AT(int32_t, stack_flag), 0, __ATOMIC_SEQ_CST);
}

static void *start_thread(void *boxed) {
    struct thread thread = *(struct thread *)boxed;
    free(boxed);
    run_thread(thread);
    return NULL;
}

static int irt_thread_create(address start, address stack_top, address pointer) {
    struct thread *thread = malloc(sizeof *thread);
    if (!thread)
        return ENOMEM;
    *thread = (struct thread){AT(void, start), stack_top, pointer};
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, NATIVE_STACK_BYTES);
    pthread_t handle;
    int error = pthread_create(&handle, &attributes, start_thread, thread);
    pthread_attr_destroy(&attributes);
    if (error)
        free(thread);
    return nacl_error(error);
}

static void irt_thread_exit(address flag) {
    stack_flag = flag;
    setcontext(&native_context);
}

// A priority is only a hint.
static int irt_thread_nice(int nice) {
    (void)nice;
    return 0;
}

static int irt_futex_wait(address word, int expected, address deadline) {
    // The system call takes two words, whatever the C library's `time_t` is.
    long time[2] = {0, 0};
    if (deadline) {
        struct nacl_time *given = AT(struct nacl_time, deadline);
        time[0] = given->seconds > __LONG_MAX__ ? __LONG_MAX__ : given->seconds;
        time[1] = given->fraction;
    }
    int operation = FUTEX_WAIT_BITSET_PRIVATE | FUTEX_CLOCK_REALTIME;
    return outcome(syscall(SYS_futex, AT(int, word), operation, expected, deadline ? time : NULL, NULL,
                           FUTEX_BITSET_MATCH_ANY));
}

static int irt_futex_wake(address word, int limit, address woken) {
    return outcome_to(woken, syscall(SYS_futex, AT(int, word), FUTEX_WAKE_PRIVATE, limit));
}
