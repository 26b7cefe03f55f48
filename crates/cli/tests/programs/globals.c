// Initializers with addresses, aliases, named sections and the order of constructors.
#include <string.h>
#include <unistd.h>

#include "check.h"

int numbers[100] = {1, 2, 3};
static _Alignas(4096) char page[10];
struct __attribute__((packed)) { char tag; int *inside; const char *text; } unaligned = {1, numbers + 2, &"string"[3]};
extern int other_name[100] __attribute__((alias("numbers")));
extern int absent(void) __attribute__((weak));
__attribute__((common)) int tentative;

static int seven(void) { return 7; }
int also_seven(void) __attribute__((alias("seven")));
int (*const volatile functions[])(void) = {seven, also_seven, absent};

__attribute__((section("registry"), used)) static int first_entry = 10;
__attribute__((section("registry"), used)) static int second_entry = 0;
extern int __start_registry[], __stop_registry[];
__attribute__((section("own_code"), noinline)) int placed(void) { return HIDE(int, 8); }

static int order;
__attribute__((constructor)) static void last(void) { order = 10 * order + 3; }
__attribute__((constructor(1000))) static void middle(void) { order = 10 * order + HIDE(int, 2); }
__attribute__((constructor(200))) static void early(void) { order = 10 * order + HIDE(int, 1); }
__attribute__((destructor)) static void first_to_end(void) { order = -order; }
__attribute__((destructor(200))) static void last_to_end(void) { _exit(order != -123); }

int main(void) {
    CHECK(HIDE(uintptr_t, (uintptr_t)page) % 4096 == 0 && numbers[HIDE(int, 99)] == 0);
    CHECK(*unaligned.inside == 3 && strcmp(unaligned.text, "ing") == 0);
    CHECK(HIDE(int *, other_name) == numbers && tentative == 0);
    CHECK(functions[0]() == 7 && functions[1]() == 7 && !functions[2] && !absent);
    CHECK(__stop_registry - __start_registry == 2 && __start_registry[0] + __start_registry[1] == 10);
    CHECK(placed() == 8 && order == 123);
    /* Only the last destructor makes the program succeed. */
    return 1;
}
