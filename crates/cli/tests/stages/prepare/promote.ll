; A variable that two blocks store becomes a phi.
; targets: x86-64

define i32 @choose(i1 %c, i32 %a) {
  %x = alloca i32
  store i32 1, ptr %x
  br i1 %c, label %then, label %join
then:
  %twice = add i32 %a, %a
  store i32 %twice, ptr %x
  br label %join
join:
  %r = load i32, ptr %x
  ret i32 %r
}
