#pragma GCC target("arch=armv8.2-a+crypto+dotprod")
#include <arm_acle.h>
#include <arm_neon.h>
#include <string.h>

#define CASE(name, ...) void expected_##name(uint8_t *out, const uint8_t *in) { __VA_ARGS__ }
#include "aarch64_neon.h"
