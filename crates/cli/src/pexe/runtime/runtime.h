// What all parts of the runtime share: the program's addresses, times and error numbers.
//
// The runtime is one translation unit, since it is compiled for every program. Its functions get the program's
// addresses as 32-bit numbers, and give 0 or an error number.
#pragma once

#define _GNU_SOURCE
#define _FILE_OFFSET_BITS 64

#include <errno.h>
#include <stdint.h>
#include <time.h>

typedef uint32_t address;

#define AT(type, where) ((type *)(uintptr_t)(where))
#define ADDRESS_OF(pointer) ((address)(uintptr_t)(pointer))
#define COUNT(array) (sizeof(array) / sizeof *(array))

// Both `timespec` and `timeval`.
struct nacl_time {
    int64_t seconds;
    int32_t fraction, padding;
};

static struct timespec load_time(address where) {
    struct nacl_time *time = AT(struct nacl_time, where);
    return (struct timespec){.tv_sec = time->seconds, .tv_nsec = time->fraction};
}

static void store_time(address where, int64_t seconds, int32_t fraction) {
    AT(struct nacl_time, where)->seconds = seconds;
    AT(struct nacl_time, where)->fraction = fraction;
}

// Native Client numbers errors as most of Linux does. MIPS differs after ERANGE.
static int nacl_error(int error) {
    switch (error) {
    case EDEADLK: return 35;
    case ENAMETOOLONG: return 36;
    case ENOSYS: return 38;
    case ENOTEMPTY: return 39;
    case ELOOP: return 40;
    case EOVERFLOW: return 75;
    case EOPNOTSUPP: return 95;
    case ETIMEDOUT: return 110;
    case EDQUOT: return 122;
    default: return error <= ERANGE ? error : EIO;
    }
}

// The outcome of a call that gives a negative number when it fails.
static int outcome(int64_t result) {
    return result < 0 ? nacl_error(errno) : 0;
}

// As `outcome`, and stores the result.
static int outcome_to(address where, int64_t result) {
    if (result >= 0)
        *AT(uint32_t, where) = result;
    return outcome(result);
}
