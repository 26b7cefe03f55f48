; An odd width is widened, and a double word is split or goes to libgcc.
; targets: x86-32 mips32

define i32 @odd(i32 %a) {
  %x = trunc i32 %a to i17
  %half = ashr i17 %x, 1
  %r = zext i17 %half to i32
  ret i32 %r
}

define i64 @double_words(i64 %a, i64 %b) {
  %sum = add i64 %a, %b
  %r = udiv i64 %sum, %b
  ret i64 %r
}
