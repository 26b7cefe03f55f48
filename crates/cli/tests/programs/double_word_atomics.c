// targets: x86-32 arm32
#include "double_word_atomics.h"
