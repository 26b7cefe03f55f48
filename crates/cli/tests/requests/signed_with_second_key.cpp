// The unwinder must be told which key to check with.
// targets: aarch64
// clang: -mbranch-protection=pac-ret+b-key
// main has: pacibsp
__attribute__((weak)) void throws() { throw 7; }

int main() {
  try { throws(); } catch (int seven) { return seven - 7; }
  return 1;
}
