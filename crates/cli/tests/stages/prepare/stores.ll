; A store goes if it is overwritten before anything may read it, or if its frame ends.
; targets: x86-64
; subzero: --optimizer

declare void @fill(ptr)

define i32 @overwritten(ptr %p, ptr %q) {
  store i32 1, ptr %p
  store i32 2, ptr %p
  %maybe = load i32, ptr %q
  store i32 3, ptr %p
  store volatile i32 4, ptr %q
  store volatile i32 5, ptr %q
  ret i32 %maybe
}

define void @frame() {
  %slot = alloca i32
  store i32 1, ptr %slot
  call void @fill(ptr %slot)
  store i32 2, ptr %slot
  ret void
}
