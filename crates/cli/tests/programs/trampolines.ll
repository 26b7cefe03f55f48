; targets: x86-64 x86-32 aarch64
; link: -Wl,--no-warn-execstack
; Two closures of one function on the stack, and one of a function with another convention.
define internal i32 @add(ptr nest %frame, i32 %a, i32 %b) {
  %captured = load i32, ptr %frame
  %product = mul i32 %a, %b
  %r = add i32 %product, %captured
  ret i32 %r
}

define internal fastcc i32 @subtract(ptr nest %frame, i32 %a, i32 %b) {
  %captured = load i32, ptr %frame
  %product = mul i32 %a, %b
  %r = sub i32 %captured, %product
  ret i32 %r
}

@hundred = global i32 100
@thousand = global i32 1000

define i32 @main() {
  %first = alloca [32 x i8], align 8
  %second = alloca [32 x i8], align 8
  %third = alloca [32 x i8], align 8
  call void @llvm.init.trampoline(ptr %first, ptr @add, ptr @hundred)
  call void @llvm.init.trampoline(ptr %second, ptr @add, ptr @thousand)
  call void @llvm.init.trampoline(ptr %third, ptr @subtract, ptr @thousand)
  %f = call ptr @llvm.adjust.trampoline(ptr %first)
  %g = call ptr @llvm.adjust.trampoline(ptr %second)
  %h = call ptr @llvm.adjust.trampoline(ptr %third)
  call void @llvm.clear_cache(ptr %first, ptr %first)
  %a = call i32 %f(i32 2, i32 3)
  %b = call i32 %g(i32 %a, i32 2)
  %c = call fastcc i32 %h(i32 %b, i32 3)
  %wrong = icmp ne i32 %c, -2636
  %code = zext i1 %wrong to i32
  ret i32 %code
}
