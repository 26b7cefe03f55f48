// Calls a function with less and less room on a stack that has one guard page, and memory below that.
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { PAGE = 4096, ROOM = 32 * PAGE, ARGUMENT = 20000, UNTOUCHED = 0x55 };

static int (*tested)(int);
static int result;
static sigjmp_buf escape;

static void call(void) { result = tested(ARGUMENT); }
static void overflowed(int signal) { siglongjmp(escape, signal); }

static void require(int condition, const char *complaint, int room) {
  if (!condition) fprintf(stderr, "%s, with %d bytes of stack\n", complaint, room), exit(1);
}

// Returns whether the call came back.
static int run(char *stack, int room) {
  static ucontext_t outer, inner;
  if (sigsetjmp(escape, 1)) return 0;
  getcontext(&inner);
  inner.uc_stack = (stack_t){.ss_sp = stack, .ss_size = room};
  inner.uc_link = &outer;
  makecontext(&inner, call, 0);
  result = 0;
  swapcontext(&outer, &inner);
  require(result == ARGUMENT, "a wrong result", room);
  return 1;
}

void check_probes(int (*function)(int)) {
  static char handler_stack[1 << 16], pattern[ROOM];
  sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack}, 0);
  sigaction(SIGSEGV, &(struct sigaction){.sa_handler = overflowed, .sa_flags = SA_ONSTACK}, 0);
  char *mapped = mmap(0, 4 * ROOM, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  // A frame that is aligned to four pages starts below the guard.
  char *below = mapped + -(size_t)mapped % ROOM + 2 * PAGE;
  char *stack = below + ROOM + PAGE;
  mprotect(stack - PAGE, PAGE, PROT_NONE);
  memcpy(below, memset(pattern, UNTOUCHED, ROOM), ROOM);

  tested = function;
  require(run(stack, ROOM), "an overflow", ROOM);
  int overflows = 0;
  for (int room = 256; room < 6 * PAGE; room += 48) overflows += !run(stack, room);
  require(!memcmp(below, pattern, ROOM), "a write beyond the guard", 6 * PAGE);
  require(overflows > 0, "no overflow", 256);
}
