// honours: stack-protector-guard
// targets: x86-64 x86-32
// clang: -fstack-protector-all -mstack-protector-guard=global
// dies: 6
volatile unsigned long __stack_chk_guard = 1;

int main(void) { __stack_chk_guard = 2; }
