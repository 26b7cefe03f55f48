; An `asm goto` whose label is also the way on must still pass through that edge's moves.
; targets: x86-64 x86-32

define i32 @pick(i32 %x, i1 %skip) noinline {
entry:
  br i1 %skip, label %join, label %jump
jump:
  %scaled = mul i32 %x, 3
  callbr void asm sideeffect "jmp $0", "!i"() to label %join [label %join]
join:
  %r = phi i32 [ %x, %entry ], [ %scaled, %jump ], [ %scaled, %jump ]
  ret i32 %r
}

define i32 @main() {
  %r = call i32 @pick(i32 14, i1 false)
  %wrong = sub i32 %r, 42
  ret i32 %wrong
}
