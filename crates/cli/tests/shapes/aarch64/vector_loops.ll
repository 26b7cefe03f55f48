; Members of structs, long products of upper halves, products by a lane, distances, and counts of a mask.

define void @swap_colors(ptr %pixels) nounwind {
  %all = load <48 x i8>, ptr %pixels
  %red = shufflevector <48 x i8> %all, <48 x i8> poison, <16 x i32> <i32 0, i32 3, i32 6, i32 9, i32 12, i32 15, i32 18, i32 21, i32 24, i32 27, i32 30, i32 33, i32 36, i32 39, i32 42, i32 45>
  %blue = shufflevector <48 x i8> %all, <48 x i8> poison, <16 x i32> <i32 2, i32 5, i32 8, i32 11, i32 14, i32 17, i32 20, i32 23, i32 26, i32 29, i32 32, i32 35, i32 38, i32 41, i32 44, i32 47>
  %sum = add <16 x i8> %red, %blue
  store <16 x i8> %sum, ptr %pixels
  ret void
}

define void @pairs(ptr %to, <4 x float> %x, <4 x float> %y) nounwind {
  %both = shufflevector <4 x float> %x, <4 x float> %y, <8 x i32> <i32 0, i32 4, i32 1, i32 5, i32 2, i32 6, i32 3, i32 7>
  store <8 x float> %both, ptr %to
  ret void
}

define <8 x i32> @dot(<8 x i32> %sum, <8 x i16> %a, <8 x i16> %b) nounwind {
  %x = sext <8 x i16> %a to <8 x i32>
  %y = sext <8 x i16> %b to <8 x i32>
  %product = mul <8 x i32> %x, %y
  %next = add <8 x i32> %sum, %product
  ret <8 x i32> %next
}

define <4 x float> @by_lane(<4 x float> %sum, <4 x float> %a, <4 x float> %b) nounwind {
  %third = shufflevector <4 x float> %b, <4 x float> poison, <4 x i32> splat (i32 2)
  %next = call <4 x float> @llvm.fma.v4f32(<4 x float> %a, <4 x float> %third, <4 x float> %sum)
  ret <4 x float> %next
}

define <8 x i16> @distances(<8 x i16> %sum, <8 x i8> %a, <8 x i8> %b) nounwind {
  %x = zext <8 x i8> %a to <8 x i16>
  %y = zext <8 x i8> %b to <8 x i16>
  %difference = sub <8 x i16> %x, %y
  %distance = call <8 x i16> @llvm.abs.v8i16(<8 x i16> %difference, i1 true)
  %next = add <8 x i16> %sum, %distance
  ret <8 x i16> %next
}

define <4 x i32> @count(<4 x i32> %sum, <4 x i32> %a, <4 x i32> %b) nounwind {
  %less = icmp slt <4 x i32> %a, %b
  %ones = zext <4 x i1> %less to <4 x i32>
  %next = add <4 x i32> %sum, %ones
  ret <4 x i32> %next
}

define void @scale(ptr %to, ptr %from) nounwind {
entry:
  br label %loop
loop:
  %index = phi i64 [ 0, %entry ], [ %next, %loop ]
  %source = getelementptr float, ptr %from, i64 %index
  %old = load <4 x float>, ptr %source
  %new = fmul <4 x float> %old, splat (float 0.5)
  %place = getelementptr float, ptr %to, i64 %index
  store <4 x float> %new, ptr %place
  %next = add i64 %index, 4
  %done = icmp eq i64 %next, 1024
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

define <4 x i32> @column(ptr %rows, i64 %column, i64 %count) nounwind {
entry:
  br label %loop
loop:
  %row = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi <4 x i32> [ zeroinitializer, %entry ], [ %both, %loop ]
  %first = getelementptr [256 x i32], ptr %rows, i64 %row, i64 %column
  %second = getelementptr i8, ptr %first, i64 16
  %a = load <4 x i32>, ptr %first
  %b = load <4 x i32>, ptr %second
  %one = add <4 x i32> %sum, %a
  %both = add <4 x i32> %one, %b
  %next = add i64 %row, 1
  %done = icmp eq i64 %next, %count
  br i1 %done, label %exit, label %loop
exit:
  ret <4 x i32> %both
}
