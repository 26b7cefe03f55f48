; A load is folded into an SSE operand only if it is aligned, and common shuffles are one instruction.
define <4 x i32> @aligned(<4 x i32> %a, ptr %p) {
  %b = load <4 x i32>, ptr %p, align 16
  %r = add <4 x i32> %a, %b
  ret <4 x i32> %r
}

define <4 x i32> @unaligned(<4 x i32> %a, ptr %p) {
  %b = load <4 x i32>, ptr %p, align 4
  %r = sub <4 x i32> %a, %b
  ret <4 x i32> %r
}

define <8 x i16> @interleave(<8 x i16> %a, <8 x i16> %b) {
  %r = shufflevector <8 x i16> %a, <8 x i16> %b, <8 x i32> <i32 4, i32 12, i32 5, i32 13, i32 6, i32 14, i32 7, i32 15>
  ret <8 x i16> %r
}
