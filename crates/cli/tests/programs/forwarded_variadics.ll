; A thunk changes a named argument, makes a call of its own, and hands on the variadic ones in registers and on the stack.
@format = constant [61 x i8] c"%d %g %d %g %d %g %d %g %d %g %d %g %d %g %d %g %d %g %d %g\00\00"
@expected = constant [63 x i8] c"0 0.5 1 1.5 2 2.5 3 3.5 4 4.5 5 5.5 6 6.5 7 7.5 8 8.5 9 9.5\00\00\00\00"
@buffer = global [128 x i8] zeroinitializer
declare i32 @sprintf(ptr, ptr, ...)
declare i32 @strcmp(ptr, ptr)

define i32 @thunk(ptr %buffer, ptr %ignored, ...) noinline {
  call i32 (ptr, ptr, ...) @sprintf(ptr %buffer, ptr getelementptr (i8, ptr @format, i32 54), i32 1, double 1.0)
  %r = musttail call i32 (ptr, ptr, ...) @sprintf(ptr %buffer, ptr @format, ...)
  ret i32 %r
}

define i32 @main() {
  call i32 (ptr, ptr, ...) @thunk(ptr @buffer, ptr null, i32 0, double 0.5, i32 1, double 1.5, i32 2, double 2.5, i32 3, double 3.5, i32 4, double 4.5, i32 5, double 5.5, i32 6, double 6.5, i32 7, double 7.5, i32 8, double 8.5, i32 9, double 9.5)
  %order = call i32 @strcmp(ptr @buffer, ptr @expected)
  %wrong = icmp ne i32 %order, 0
  %status = zext i1 %wrong to i32
  ret i32 %status
}
