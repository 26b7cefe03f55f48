#pragma GCC target("fpu=neon")
#include "arm32_neon_cases.h"

#define DEFINE(name, ...) DEFINE_AS(reference_##name, __VA_ARGS__)
CASES(DEFINE)
