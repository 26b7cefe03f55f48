#include <stdio.h>

#include "greeter.h"

void greet(char *buffer, int size, void (*callback)(void)) {
    snprintf(buffer, size, "hello %d", answer);
    callback();
    buffer[0] = 0;
}
