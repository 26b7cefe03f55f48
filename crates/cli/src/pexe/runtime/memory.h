// Mappings, in Native Client's pages of 64 KiB. Generated code relies on their lying below 4 GiB, and never in the
// first or last page of that.
#pragma once

#include "runtime.h"

#include <pthread.h>
#include <sys/mman.h>

enum { NACL_PAGE = 1 << 16, NACL_PAGES = 1 << 16 };
enum { NACL_MAP_SHARED = 1, NACL_MAP_FIXED = 0x10, NACL_MAP_ANONYMOUS = 0x20 };

static uint64_t whole_pages(uint32_t size) {
    return ((uint64_t)size + NACL_PAGE - 1) / NACL_PAGE * NACL_PAGE;
}

static int is_usable(uint64_t start, uint64_t size) {
    return start % NACL_PAGE == 0 && start >= NACL_PAGE && start + size <= (NACL_PAGES - 1ull) * NACL_PAGE;
}

// Few kernels can be asked for a low address, so this tries each page, from where the last mapping ended.
static int map_anywhere(address *start, uint64_t size, int protection, int flags, int fd, int64_t offset) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static address next = 1 << 28;
    int error = ENOMEM;
    pthread_mutex_lock(&lock);
    for (int tried = 0; tried < NACL_PAGES && error == ENOMEM; tried++, next += NACL_PAGE) {
        if (!is_usable(next, size))
            continue;
        void *memory = mmap(AT(void, next), size, protection, flags | MAP_FIXED_NOREPLACE, fd, offset);
        if (memory == AT(void, next)) {
            *start = next;
            next += size - NACL_PAGE;
            error = 0;
        } else if (memory != MAP_FAILED) {
            // An old kernel takes the address as a mere hint.
            munmap(memory, size);
        } else if (errno != EEXIST) {
            error = errno;
        }
    }
    pthread_mutex_unlock(&lock);
    return nacl_error(error);
}

static int irt_mmap(address where, uint32_t size, int protection, int flags, int fd, int64_t offset) {
    address *start = AT(address, where);
    int native = (flags & NACL_MAP_SHARED ? MAP_SHARED : MAP_PRIVATE) |
                 (flags & NACL_MAP_ANONYMOUS ? MAP_ANONYMOUS : 0);
    if (size == 0)
        return EINVAL;
    if (!(flags & NACL_MAP_FIXED))
        return map_anywhere(start, whole_pages(size), protection, native, fd, offset);
    if (!is_usable(*start, whole_pages(size)))
        return EINVAL;
    void *memory = mmap(AT(void, *start), whole_pages(size), protection, native | MAP_FIXED, fd, offset);
    return outcome(memory == MAP_FAILED ? -1 : 0);
}

static int irt_munmap(address start, uint32_t size) {
    return is_usable(start, whole_pages(size)) ? outcome(munmap(AT(void, start), whole_pages(size))) : EINVAL;
}

static int irt_mprotect(address start, uint32_t size, int protection) {
    if (!is_usable(start, whole_pages(size)))
        return EINVAL;
    return outcome(mprotect(AT(void, start), whole_pages(size), protection));
}
