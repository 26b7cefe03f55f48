// targets: aarch64
// clang: -march=armv8.4-a
#include "double_word_atomics.h"
