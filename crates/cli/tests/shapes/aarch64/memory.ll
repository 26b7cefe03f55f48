; Addresses fold, and neighbouring accesses merge unless they are volatile.

define i64 @indexed(ptr %p, i32 %i) {
  %index = sext i32 %i to i64
  %address = getelementptr i16, ptr %p, i64 %index
  %loaded = load i16, ptr %address
  %wide = sext i16 %loaded to i64
  ret i64 %wide
}

define void @swap(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 8
  %a = load i64, ptr %p
  %b = load i64, ptr %q
  store i64 %b, ptr %p
  store i64 %a, ptr %q
  ret void
}

define void @clear(ptr %p, ptr %device) {
  %q = getelementptr i8, ptr %p, i64 1
  store i8 0, ptr %p
  store i8 0, ptr %q
  %next = getelementptr i8, ptr %device, i64 4
  store volatile i32 0, ptr %device
  store volatile i32 0, ptr %next
  ret void
}
