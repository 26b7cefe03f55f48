; Small callees are inlined, share their slots, and go if they are local. Those that may be replaced, that
; need other features, or that ask not to be inlined stay calls.
; targets: x86-64
; subzero: --optimizer

declare void @fill(ptr)

define internal i32 @twice(i32 %x) {
  %r = add i32 %x, %x
  ret i32 %r
}

define linkonce_odr void @buffered() {
  %buffer = alloca [64 x i8]
  call void @fill(ptr %buffer)
  ret void
}

define weak i32 @replaceable() {
  ret i32 1
}

define internal i32 @newer() "target-features"="+popcnt" {
  ret i32 2
}

define internal i32 @unoptimized() noinline optnone {
  ret i32 3
}

define i32 @caller(i32 %x) {
  call void @buffered()
  call void @buffered()
  %a = call i32 @twice(i32 21)
  %b = call i32 @twice(i32 %x) noinline
  %c = call i32 @replaceable()
  %d = call i32 @newer()
  %e = call i32 @unoptimized()
  ret i32 %a
}
