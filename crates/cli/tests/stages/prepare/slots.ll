; A struct is cut into its fields, even through a copy. A slot whose address escapes stays.
; targets: x86-64

declare void @see(ptr)

define i32 @fields(ptr %from) {
  %pair = alloca { i32, i32 }
  %seen = alloca i32
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %pair, ptr align 4 %from, i64 8, i1 false)
  %second = getelementptr i8, ptr %pair, i64 4
  %a = load i32, ptr %pair
  %b = load i32, ptr %second
  store i32 %a, ptr %seen
  call void @see(ptr %seen)
  ret i32 %b
}
