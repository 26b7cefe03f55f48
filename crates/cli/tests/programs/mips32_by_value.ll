; targets: mips32
; clang never passes `byval` on MIPS. Such a copy starts in registers, and a long one is made by a loop.
@source = internal global [203 x i8] zeroinitializer, align 4

declare i32 @memcmp(ptr, ptr, i32)

define weak i32 @differs(i32 %first, ptr byval([203 x i8]) align 4 %copy, i32 %last) {
  %order = call i32 @memcmp(ptr %copy, ptr @source, i32 203)
  store i8 99, ptr %copy
  %ends = xor i32 %first, %last
  %wrong = or i32 %order, %ends
  ret i32 %wrong
}

define i32 @main() {
entry:
  br label %fill
fill:
  %index = phi i32 [ 0, %entry ], [ %next, %fill ]
  %place = getelementptr i8, ptr @source, i32 %index
  %next = add i32 %index, 1
  %byte = trunc i32 %next to i8
  store i8 %byte, ptr %place
  %more = icmp ult i32 %next, 203
  br i1 %more, label %fill, label %pass
pass:
  %wrong = call i32 @differs(i32 7, ptr byval([203 x i8]) align 4 @source, i32 7)
  %head = load i8, ptr @source
  %changed = icmp ne i8 %head, 1
  %differed = icmp ne i32 %wrong, 0
  %failed = or i1 %changed, %differed
  %status = zext i1 %failed to i32
  ret i32 %status
}
