// Functions that share local variables, strings, an alias and a table of labels, and a constructor that must run once.

#include <string.h>

static int total;
static _Thread_local int steps;
static volatile int starts = 100, weights[3] = {1, 2, 3};
const char *volatile greeting = "hello";
volatile long first = 1, second = 2, third = 3;

__attribute__((constructor)) static void start(void) { starts++; }

__attribute__((noinline, used)) static int twice(int value) { return 2 * value; }
int doubled(int) __attribute__((alias("twice")));

__attribute__((noinline)) static void interpret(const volatile char *code) {
    static void *const operations[] = {&&stop, &&add, &&scale};
    goto *operations[(int)*code++];
add:
    total += weights[steps++ % 3];
    goto *operations[(int)*code++];
scale:
    total = twice(total);
    goto *operations[(int)*code++];
stop:
    greeting = "done";
}

int main(void) {
    if (strcmp(greeting, "hello") != 0 || starts != 101)
        return 1;
    interpret("\1\1\2\1\2");
    if (total != 18 || steps != 3 || strcmp(greeting, "done") != 0)
        return 2;
    return doubled(first + second) != 2 * third;
}
