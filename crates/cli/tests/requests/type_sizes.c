// targets: arm32
// honours: wchar_size min_enum_size
// * has: .eabi_attribute 18, 4
// * has: .eabi_attribute 26, 2

int main(void) { return sizeof(L'a') != 4; }
