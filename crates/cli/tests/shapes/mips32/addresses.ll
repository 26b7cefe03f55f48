; Accesses absorb the low half of a local address, and fields of one element share theirs.
@local = internal global [4 x i32] zeroinitializer

define i32 @loads_local() {
  %value = load i32, ptr getelementptr (i8, ptr @local, i32 8)
  ret i32 %value
}

define void @fills_element(ptr %array, i32 %index, i32 %value) {
  %first = getelementptr { i32, i32 }, ptr %array, i32 %index, i32 0
  store i32 %value, ptr %first
  %second = getelementptr { i32, i32 }, ptr %array, i32 %index, i32 1
  store i32 %value, ptr %second
  ret void
}

define void @copies_unaligned(ptr %to, ptr %from) {
  %word = load i32, ptr %from, align 1
  store i32 %word, ptr %to, align 1
  ret void
}
