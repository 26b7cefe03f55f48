; honours: zeroext signext inreg sret nest byval elementtype align
; targets: x86-32

; Each takes a whole register or word, to see how its caller filled it.
define i32 @word(i32 %x) {
  ret i32 %x
}

; in_register lacks: (%esp)
define i32 @in_register(i32 inreg %x, ptr nest %chain) {
  %offset = ptrtoint ptr %chain to i32
  %r = add i32 %x, %offset
  ret i32 %r
}

; copies has: ret $4
define void @copies(ptr sret(i32) %to, ptr byval(i32) align 4 %from) {
  call void asm "notl $0", "=*m,*m"(ptr elementtype(i32) %from, ptr elementtype(i32) %from)
  %x = load i32, ptr %from
  store i32 %x, ptr %to
  ret void
}

define i32 @main() {
  %zeros = call i32 @word(i8 zeroext -1)
  %signs = call i32 @word(i8 signext -1)
  %sum = call i32 @in_register(i32 inreg %zeros, ptr nest inttoptr (i32 1 to ptr))
  %from = alloca i32
  %to = alloca i32
  store i32 %sum, ptr %from
  call void @copies(ptr sret(i32) %to, ptr byval(i32) align 4 %from)
  %inverse = load i32, ptr %to
  %kept = load i32, ptr %from
  %ones = xor i32 %inverse, %kept
  %a = xor i32 %ones, %signs
  %b = xor i32 %kept, 256
  %r = or i32 %a, %b
  %wrong = icmp ne i32 %r, 0
  %code = zext i1 %wrong to i32
  ret i32 %code
}
