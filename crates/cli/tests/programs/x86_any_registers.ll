; targets: x86-64
; A patchpoint in `anyregcc` calls a function that preserves all registers, though it calls the C library.
@numbers = global [4 x i64] [i64 1, i64 2, i64 3, i64 4]
@text = global [32 x i8] zeroinitializer
@format = constant [3 x i8] c"%g\00"
declare i32 @sprintf(ptr, ptr, ...)
declare void @llvm.experimental.patchpoint.void(i64, i32, ptr, i32, ...)

define anyregcc void @slow_path() {
  call i32 (ptr, ptr, ...) @sprintf(ptr @text, ptr @format, double 7.5)
  ret void
}

define i32 @main() {
  %a = load volatile i64, ptr @numbers
  %b = load volatile i64, ptr getelementptr (i64, ptr @numbers, i64 1)
  %both = load volatile <2 x i64>, ptr getelementptr (i64, ptr @numbers, i64 2), align 8
  call anyregcc void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 1, i32 16, ptr @slow_path, i32 1, i64 %a)
  %d = extractelement <2 x i64> %both, i32 1
  %digit = load i8, ptr @text
  %wide = zext i8 %digit to i64
  %ab = add i64 %a, %b
  %rest = add i64 %d, %wide
  %sum = add i64 %ab, %rest
  %wrong = icmp ne i64 %sum, 62
  %status = zext i1 %wrong to i32
  ret i32 %status
}
