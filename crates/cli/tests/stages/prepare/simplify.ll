; A repeated product and a repeated load are shared, but no load across a store that may alias.
; targets: x86-64

define i32 @share(i32 %a, ptr %p, ptr %q) {
  %slot = alloca i32
  store i32 %a, ptr %slot
  %v = load i32, ptr %slot
  %first = load i32, ptr %p
  %again = load i32, ptr %p
  %x = mul i32 %v, %first
  %y = mul i32 %v, %again
  %sum = add i32 %x, %y
  store i32 %sum, ptr %q
  %after = load i32, ptr %p
  ret i32 %after
}
