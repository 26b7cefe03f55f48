#pragma once

#define CAUGHT 7

#ifdef __cplusplus
extern "C" {
#endif

extern const int answer;

/* Formats a greeting, then calls back. */
void greet(char *buffer, int size, void (*callback)(void));

#ifdef __cplusplus
}
#endif
