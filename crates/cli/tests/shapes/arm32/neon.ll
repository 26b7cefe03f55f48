; subzero: --mattr neon
; Float lanes stay in the VFP unit unless they are fast, and common patterns take one instruction.

define <2 x float> @exact(<2 x float> %a, <2 x float> %b) {
  %sum = fadd <2 x float> %a, %b
  ret <2 x float> %sum
}

define <4 x float> @fast(<4 x float> %a, <4 x float> %b) {
  %sum = fadd fast <4 x float> %a, %b
  ret <4 x float> %sum
}

define <4 x i32> @long_product(<4 x i32> %sum, <4 x i16> %a, <4 x i16> %b) {
  %wide_a = sext <4 x i16> %a to <4 x i32>
  %wide_b = sext <4 x i16> %b to <4 x i32>
  %product = mul <4 x i32> %wide_a, %wide_b
  %result = add <4 x i32> %sum, %product
  ret <4 x i32> %result
}

define <4 x i32> @window(<4 x i32> %a, <4 x i32> %b) {
  %result = shufflevector <4 x i32> %a, <4 x i32> %b, <4 x i32> <i32 1, i32 2, i32 3, i32 4>
  ret <4 x i32> %result
}

define { <8 x i16>, <8 x i16> } @zipped(<8 x i16> %a, <8 x i16> %b) {
  %low = shufflevector <8 x i16> %a, <8 x i16> %b, <8 x i32> <i32 0, i32 8, i32 1, i32 9, i32 2, i32 10, i32 3, i32 11>
  %high = shufflevector <8 x i16> %a, <8 x i16> %b, <8 x i32> <i32 4, i32 12, i32 5, i32 13, i32 6, i32 14, i32 7, i32 15>
  %first = insertvalue { <8 x i16>, <8 x i16> } poison, <8 x i16> %low, 0
  %both = insertvalue { <8 x i16>, <8 x i16> } %first, <8 x i16> %high, 1
  ret { <8 x i16>, <8 x i16> } %both
}
