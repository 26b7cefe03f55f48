/* Runs a linked Mach-O executable on Linux, with glibc, libstdc++ and libgcc in place of Apple's libraries. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FAIL(...) (fprintf(stderr, "loader: " __VA_ARGS__), fputc('\n', stderr), exit(125))

struct span {
    char *start;
    size_t size;
};

extern struct image {
    struct span whole, unwind_info, eh_frame;
    /* The initial values of all thread-locals. */
    struct span template;
} image;

/* What stands in for a symbol of Apple's, or null if Linux's own will do. */
void *substitute(const char *name);
