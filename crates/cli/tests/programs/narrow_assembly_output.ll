; An indirect output that is tied to a wider input stores only the bytes of its `elementtype`.
@pair = global [2 x i16] [i16 0, i16 7]

define i32 @main() {
  call void asm sideeffect "", "=*imr,0"(ptr elementtype(i16) @pair, i32 u0x11223344)
  %both = load volatile i32, ptr @pair, align 2
  %wrong = icmp ne i32 %both, u0x73344
  %status = zext i1 %wrong to i32
  ret i32 %status
}
