// honours: ssp stack-protector-buffer-size
// clang: -fstack-protector --param ssp-buffer-size=5
// dies: 6
__attribute__((weak)) void fill(void *p, int n) {
  while (n--) ((volatile char *)p)[n] = 1;
}

// shorter lacks: __stack_chk_fail
void shorter(void) { char bytes[4]; fill(bytes, 4); }

// words lacks: __stack_chk_fail
void words(void) { int numbers[8]; fill(numbers, 32); }

__attribute__((noinline)) void overflow(void) { struct { char bytes[5]; } within; fill(&within, 20); }

int main(void) { shorter(), words(), overflow(); }
