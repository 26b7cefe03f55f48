; Names that look like syntax to an assembler, shared with names_partner.ll.

$"group, \22quoted\22" = comdat any

@"two\0Alines" = global i32 1, section "odd \22section\22\0A; name"
@"$1" = internal global i32 2
@"weak, (\5C) #hidden" = weak hidden global i32 100
@"group, \22quoted\22" = linkonce_odr global i32 8, comdat
@"common \FF" = common global i32 0
@"ZZ0_0" = private global i32 16
@r0 = global i32 32
@sp = external global i32
@"%rax; // \C3\A9" = external global i32
@pointers = global [9 x ptr] [
  ptr @"two\0Alines", ptr @"$1", ptr @"weak, (\5C) #hidden", ptr @"group, \22quoted\22", ptr @"common \FF",
  ptr @"ZZ0_0", ptr @r0, ptr @sp, ptr @"%rax; // \C3\A9"
]

declare i32 @"sum of\09all+1"(ptr, i32)

define i32 @"a\0A.byte 1"(i32 %total) {
  %a = load i32, ptr @"weak, (\5C) #hidden"
  %b = load i32, ptr @"%rax; // \C3\A9"
  %c = load i32, ptr @"$1"
  %d = load i32, ptr @r0
  %e = load i32, ptr @sp
  %ab = add i32 %a, %b
  %cd = add i32 %c, %d
  %abcd = add i32 %ab, %cd
  %all = add i32 %abcd, %e
  %result = add i32 %all, %total
  ret i32 %result
}

define i32 @main() {
  %sum = call i32 @"sum of\09all+1"(ptr @pointers, i32 9)
  ; The pointers lead to 255, and the loads above add 230.
  %wrong = icmp ne i32 %sum, 485
  %status = zext i1 %wrong to i32
  ret i32 %status
}
