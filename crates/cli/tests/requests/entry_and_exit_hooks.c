// A function calls the profiler at its entry and before each return, with its own address and its caller's.
// honours: instrument-function-entry-inlined instrument-function-exit-inlined
// clang: -finstrument-functions-after-inlining

#include "check.h"

#define UNWATCHED __attribute__((no_instrument_function))

static void *volatile function, *volatile site;
static volatile int entries, exits;

UNWATCHED void __cyg_profile_func_enter(void *own, void *caller) { function = own, site = caller, entries++; }
UNWATCHED void __cyg_profile_func_exit(void *own, void *caller) { CHECK(own == function && caller == site), exits++; }

OPAQUE double scale(double value, int factor) {
  CHECK(function == (void *)scale && site == __builtin_return_address(0) && entries == exits + 1);
  return factor ? value * factor : value;
}

OPAQUE double forward(double value, int factor) { __attribute__((musttail)) return scale(value, factor); }

UNWATCHED int main(void) { CHECK(scale(1.5, 2) == 3 && forward(4, 0) == 4 && entries == 3 && exits == 3); }
