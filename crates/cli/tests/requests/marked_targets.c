// honours: cf-protection-branch cf-protection-return nocf_check returns_twice
// targets: x86-64 x86-32
// clang: -fcf-protection=full
// * has: .note.gnu.property
#include <setjmp.h>

jmp_buf place;

// untracked lacks: endbr
__attribute__((nocf_check)) void untracked(void) { longjmp(place, 1); }
void (*volatile __attribute__((nocf_check)) pointer)(void) = untracked;

// onward has: notrack call
__attribute__((noinline)) void onward(void) { pointer(); }

// main has: _setjmp@PLT endbr
int main(void) {
  if (setjmp(place)) return 0;
  onward();
  return 1;
}
