; Two indirect jumps lead to the same blocks, with different values for their phis.

define internal i32 @walk(i1 %early, i1 %left) noinline {
entry:
  %target = select i1 %left, ptr blockaddress(@walk, %first), ptr blockaddress(@walk, %second)
  br i1 %early, label %one, label %other
one:
  indirectbr ptr %target, [label %first, label %second]
other:
  indirectbr ptr %target, [label %second, label %first]
first:
  %a = phi i32 [ 1, %one ], [ 2, %other ]
  ret i32 %a
second:
  %b = phi i32 [ 3, %one ], [ 4, %other ]
  ret i32 %b
}

define i32 @main() {
  %a = call i32 @walk(i1 true, i1 true)
  %b = call i32 @walk(i1 false, i1 true)
  %c = call i32 @walk(i1 true, i1 false)
  %d = call i32 @walk(i1 false, i1 false)
  %a.wrong = xor i32 %a, 1
  %b.wrong = xor i32 %b, 2
  %c.wrong = xor i32 %c, 3
  %d.wrong = xor i32 %d, 4
  %ab = or i32 %a.wrong, %b.wrong
  %cd = or i32 %c.wrong, %d.wrong
  %status = or i32 %ab, %cd
  ret i32 %status
}
