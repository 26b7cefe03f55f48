; AVX2 and FMA: folded loads, and `vzeroupper` only where no wide vector leaves.
; subzero: --mcpu x86-64-v3

declare void @other()

define <8 x float> @scaled(ptr %factor, <8 x float> %x, <8 x float> %y) {
  %scalar = load float, ptr %factor
  %first = insertelement <8 x float> poison, float %scalar, i64 0
  %all = shufflevector <8 x float> %first, <8 x float> poison, <8 x i32> zeroinitializer
  %sum = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %all, <8 x float> %x, <8 x float> %y)
  ret <8 x float> %sum
}

define void @widen_and_call(ptr %from, ptr %to, <8 x i32> %counts) {
  %bytes = load <8 x i8>, ptr %from
  %wide = zext <8 x i8> %bytes to <8 x i32>
  %shifted = shl <8 x i32> %wide, %counts
  store <8 x i32> %shifted, ptr %to
  tail call void @other()
  ret void
}

define i32 @matches(ptr %text, <32 x i8> %letters) {
  %bytes = load <32 x i8>, ptr %text, align 1
  %equal = icmp eq <32 x i8> %bytes, %letters
  %bits = bitcast <32 x i1> %equal to i32
  ret i32 %bits
}

define <8 x i32> @distances(ptr %p, ptr %q, <8 x i32> %lanes, ptr %out) {
  %a = load <8 x i8>, ptr %p
  %b = load <8 x i8>, ptr %q
  %x = zext <8 x i8> %a to <8 x i32>
  %y = zext <8 x i8> %b to <8 x i32>
  %difference = sub <8 x i32> %x, %y
  %distance = call <8 x i32> @llvm.abs.v8i32(<8 x i32> %difference, i1 true)
  %sum = add <8 x i32> %lanes, %distance
  %total = call i32 @llvm.vector.reduce.add.v8i32(<8 x i32> %sum)
  store i32 %total, ptr %out
  ret <8 x i32> %lanes
}

; The row's address is computed before the loop, although the IR adds the column first.
define void @row(ptr %matrix, i64 %row) {
entry:
  br label %loop
loop:
  %column = phi i64 [ 0, %entry ], [ %next, %loop ]
  %top = getelementptr float, ptr %matrix, i64 %column
  %cell = getelementptr [256 x float], ptr %top, i64 %row
  store <8 x float> zeroinitializer, ptr %cell, align 4
  %next = add i64 %column, 8
  %done = icmp eq i64 %next, 256
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
