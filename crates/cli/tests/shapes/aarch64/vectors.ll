; Widening, permuting and reducing take one NEON instruction each.

define <8 x i16> @multiply_accumulate(<8 x i16> %sum, <8 x i8> %a, <8 x i8> %b) {
  %x = zext <8 x i8> %a to <8 x i16>
  %y = zext <8 x i8> %b to <8 x i16>
  %product = mul <8 x i16> %x, %y
  %total = add <8 x i16> %sum, %product
  ret <8 x i16> %total
}

define <4 x i32> @interleave(<4 x i32> %a, <4 x i32> %b) {
  %mixed = shufflevector <4 x i32> %a, <4 x i32> %b, <4 x i32> <i32 6, i32 2, i32 7, i32 3>
  ret <4 x i32> %mixed
}

define i16 @largest(<8 x i16> %a) {
  %largest = call i16 @llvm.vector.reduce.umax.v8i16(<8 x i16> %a)
  ret i16 %largest
}

declare i16 @llvm.vector.reduce.umax.v8i16(<8 x i16>)
