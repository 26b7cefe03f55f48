; `nest` and the third `inreg` word both ask for ecx. The later one is on the stack.
define i32 @chain_first(ptr nest %chain, i32 inreg %a, i32 inreg %b, i32 inreg %c) {
  %kept = load i32, ptr %chain
  %r = sub i32 %kept, %c
  ret i32 %r
}

define i32 @chain_last(i32 inreg %a, i32 inreg %b, i32 inreg %c, ptr nest %chain) {
  %kept = load i32, ptr %chain
  %r = sub i32 %kept, %c
  ret i32 %r
}
