; The intrinsics of `__builtin_setjmp` work on every target, also where clang has no such builtin.

define internal void @leave(ptr %buffer) noinline {
  call void @llvm.eh.sjlj.longjmp(ptr %buffer)
  unreachable
}

define i32 @main(i32 %count) {
  %buffer = alloca [5 x ptr]
  %passes = alloca i32
  store i32 0, ptr %passes
  %again = call i32 @llvm.eh.sjlj.setjmp(ptr %buffer)
  %is_first = icmp eq i32 %again, 0
  br i1 %is_first, label %first, label %second
first:
  store i32 %count, ptr %passes
  call void @leave(ptr %buffer)
  ret i32 1
second:
  %seen = load i32, ptr %passes
  %status = sub i32 %seen, %again
  ret i32 %status
}

declare i32 @llvm.eh.sjlj.setjmp(ptr)
declare void @llvm.eh.sjlj.longjmp(ptr)
