// Prints an address in each of three calls. The tests know their lines.
#include <stdio.h>

static void print_call(void) {
    printf("%p\n", (char *)__builtin_return_address(0) - 1);
}

static void inner(void) {
#line 10
    print_call();
}

static void outer(void) {
#line 100 "other.h"
    print_call();
    inner();
}

#line 19 "lines.c"
int main(void) {
    print_call();
    outer();
    return 0;
}
