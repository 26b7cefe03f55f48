#include <cstdio>

#include "greeter.h"

int main() {
    char buffer[32];
    try {
        greet(buffer, sizeof buffer, [] { throw CAUGHT; });
    } catch (int number) {
        std::printf("%s, caught %d\n", buffer, number);
    }
}
