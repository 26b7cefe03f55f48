// targets: x86-64
// clang: -mavx -mcx16
#include "double_word_atomics.h"
