; Where o32 puts arguments, as LLVM does: each function returns its last one.
define double @two_leading_floats(float %a, double %b) {
  ret double %b
}

define double @after_an_integer(i32 %a, double %b) {
  ret double %b
}

define i64 @even_pair(i32 %a, i64 %b) {
  ret i64 %b
}

define i32 @after_an_even_vector(i32 %a, <2 x i32> %b, i32 %c) {
  ret i32 %c
}

define i32 @after_unaligned_lanes(i32 %a, <3 x float> %b, i32 %c) {
  ret i32 %c
}

define i32 @after_an_unaligned_quad(i32 %a, fp128 %b, i32 %c) {
  ret i32 %c
}

define fastcc i32 @fifth_fast(i32 %a, i32 %b, i32 %c, i32 %d, i32 %e) {
  ret i32 %e
}
