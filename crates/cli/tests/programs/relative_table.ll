; A table of offsets from itself to data in other sections, as the optimizer makes from switches.

@first = private unnamed_addr constant [3 x i8] c"ab\00"
@second = internal global [2 x i8] c"yz"
@table = private unnamed_addr constant [2 x i32] [
  i32 sub (i32 ptrtoint (ptr @first to i32), i32 ptrtoint (ptr @table to i32)),
  i32 sub (i32 ptrtoint (ptr getelementptr (i8, ptr @second, i32 1) to i32), i32 ptrtoint (ptr @table to i32))
], align 4

define i8 @letter(i32 %offset) noinline {
  %address = call ptr @llvm.load.relative.i32(ptr @table, i32 %offset)
  %letter = load i8, ptr %address
  ret i8 %letter
}

define i32 @main() {
  %a = call i8 @letter(i32 0)
  %z = call i8 @letter(i32 4)
  %distance = sub i8 %z, %a
  %wrong = icmp ne i8 %distance, 25
  %status = zext i1 %wrong to i32
  ret i32 %status
}

declare ptr @llvm.load.relative.i32(ptr, i32)
