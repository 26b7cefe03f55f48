#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* Ends the program with the failed condition and its line. */
#define CHECK(...) \
    ((__VA_ARGS__) ? (void)0 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #__VA_ARGS__), exit(1)))

/* A value that the front end cannot fold. */
#define HIDE(type, value) ({ type volatile hidden = (type)(value); hidden; })

/* A function that stays one, with the parameters that it is written with. */
#define OPAQUE __attribute__((noinline, weak))
