; No frame or allocation steps over a guard page, wherever on the stack it starts.
; with: guarded_stack.c

declare void @check_probes(ptr)

define i32 @main() {
  call void @check_probes(ptr @one_page)
  call void @check_probes(ptr @three_pages)
  call void @check_probes(ptr @many_pages)
  call void @check_probes(ptr @aligned)
  call void @check_probes(ptr @dynamic)
  call void @check_probes(ptr @small_then_large)
  ret i32 0
}

define i32 @one_page(i32 %n) noinline "probe-stack"="inline-asm" {
  %buffer = alloca [4200 x i8], align 4
  store volatile i32 %n, ptr %buffer
  %kept = load volatile i32, ptr %buffer
  ret i32 %kept
}

define i32 @three_pages(i32 %n) noinline "probe-stack"="inline-asm" {
  %buffer = alloca [12288 x i8], align 4
  store volatile i32 %n, ptr %buffer
  %kept = load volatile i32, ptr %buffer
  ret i32 %kept
}

define i32 @many_pages(i32 %n) noinline "probe-stack"="inline-asm" {
  %buffer = alloca [70000 x i8], align 4
  %inner = call i32 @three_pages(i32 %n)
  store volatile i32 %inner, ptr %buffer
  %kept = load volatile i32, ptr %buffer
  ret i32 %kept
}

define i32 @aligned(i32 %n) noinline "probe-stack"="inline-asm" {
  %buffer = alloca [16 x i8], align 16384
  store volatile i32 %n, ptr %buffer
  %kept = load volatile i32, ptr %buffer
  ret i32 %kept
}

define i32 @dynamic(i32 %n) noinline "probe-stack"="inline-asm" {
  %padding = alloca [900 x i8], align 4
  %last = getelementptr i8, ptr %padding, i32 896
  store volatile i32 %n, ptr %last
  %buffer = alloca i8, i32 %n, align 4
  store volatile i32 %n, ptr %buffer
  %kept = load volatile i32, ptr %buffer
  ret i32 %kept
}

define i32 @small_then_large(i32 %n) noinline "probe-stack"="inline-asm" {
  %padding = alloca [900 x i8], align 4
  %last = getelementptr i8, ptr %padding, i32 896
  %inner = call i32 @three_pages(i32 %n)
  store volatile i32 %inner, ptr %last
  %kept = load volatile i32, ptr %last
  ret i32 %kept
}
