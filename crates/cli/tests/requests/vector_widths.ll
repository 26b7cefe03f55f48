; With AVX-512, a function's attributes decide whether a vector of 512 bits is in one register.
; honours: tune-cpu min-legal-vector-width prefer-vector-width
; targets: x86-64
; modest lacks: zmm
; demanding has: zmm
; willing has: zmm
; tuned has: zmm

define void @modest(ptr %p) "target-cpu"="x86-64-v4" "min-legal-vector-width"="256" {
  store <16 x i32> splat (i32 7), ptr %p
  ret void
}

define void @demanding(ptr %p) "target-cpu"="x86-64-v4" "min-legal-vector-width"="512" {
  store <16 x i32> splat (i32 7), ptr %p
  ret void
}

define void @willing(ptr %p) "target-cpu"="x86-64-v4" "min-legal-vector-width"="0" "prefer-vector-width"="512" {
  store <16 x i32> splat (i32 7), ptr %p
  ret void
}

define void @tuned(ptr %p) "target-cpu"="x86-64-v4" "min-legal-vector-width"="0" "tune-cpu"="znver4" {
  store <16 x i32> splat (i32 7), ptr %p
  ret void
}

define i32 @main() {
  ret i32 0
}
