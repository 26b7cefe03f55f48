// honours: long-call
// targets: mips32
// clang: -fno-pic
// subzero: --relocation-model static
// link: -no-pie
// main has: jalr
__attribute__((long_call, noinline)) int far(int x) { return x - 1; }

int main(int count, char **words) { return far(count) * 3; }
