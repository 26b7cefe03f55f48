; A volatile double word is one access.

define i64 @load(ptr %p) {
  %r = load volatile i64, ptr %p, align 8
  ret i64 %r
}

define void @store(ptr %p, i64 %x) {
  store volatile i64 %x, ptr %p, align 8
  ret void
}

define void @unused(ptr %p) {
  load volatile i64, ptr %p, align 8
  ret void
}
