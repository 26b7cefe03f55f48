@"weak, (\5C) #hidden" = hidden global i32 4
@sp = global i32 64
@"%rax; // \C3\A9" = global i32 128

declare i32 @"a\0A.byte 1"(i32)

define i32 @"sum of\09all+1"(ptr %pointers, i32 %count) {
entry:
  br label %loop
loop:
  %index = phi i32 [ 0, %entry ], [ %next, %loop ]
  %before = phi i32 [ 0, %entry ], [ %sum, %loop ]
  %slot = getelementptr ptr, ptr %pointers, i32 %index
  %pointer = load ptr, ptr %slot
  %value = load i32, ptr %pointer
  %sum = add i32 %before, %value
  %next = add i32 %index, 1
  %more = icmp ult i32 %next, %count
  br i1 %more, label %loop, label %done
done:
  %result = call i32 @"a\0A.byte 1"(i32 %sum)
  ret i32 %result
}
