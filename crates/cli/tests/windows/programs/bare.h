/* These programs use no header, as Microsoft's are not free. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif
int puts(const char *);
int strcmp(const char *, const char *);
__attribute__((noreturn)) void exit(int);
#ifdef __cplusplus
}
#endif

#define TEXT(line) #line
#define LINE(line) TEXT(line)
#define CHECK(...) ((__VA_ARGS__) ? (void)0 : (puts(LINE(__LINE__) ": " #__VA_ARGS__), exit(1)))
#define HIDE(type, value) ({ type volatile hidden = (type)(value); hidden; })
#define OPAQUE __attribute__((noinline, disable_tail_calls))
#define ESCAPE(address) __asm__ volatile("" : : "r"(address) : "memory")
