; A test of a whole mask needs no bit for each lane, and a choice of bits is one instruction.

define i1 @any(<16 x i8> %a, <16 x i8> %b) nounwind {
  %equal = icmp eq <16 x i8> %a, %b
  %any = call i1 @llvm.vector.reduce.or.v16i1(<16 x i1> %equal)
  ret i1 %any
}

define i1 @all(<4 x i16> %a, <4 x i16> %b) nounwind {
  %above = icmp sgt <4 x i16> %a, %b
  %bits = bitcast <4 x i1> %above to i4
  %all = icmp eq i4 %bits, -1
  ret i1 %all
}

define <4 x i32> @choose(<4 x i32> %mask, <4 x i32> %yes, <4 x i32> %no) nounwind {
  %different = xor <4 x i32> %yes, %no
  %changed = and <4 x i32> %different, %mask
  %chosen = xor <4 x i32> %changed, %no
  ret <4 x i32> %chosen
}

declare i1 @llvm.vector.reduce.or.v16i1(<16 x i1>)
