; A long vector is cut into registers, or into lanes without a vector unit.
; targets: x86-64 mips32

define void @twice(ptr %p) {
  %x = load <4 x double>, ptr %p
  %r = fadd <4 x double> %x, %x
  store <4 x double> %r, ptr %p
  ret void
}
