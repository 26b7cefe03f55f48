; AVX-512: comparisons give mask registers, and selections fold into what they select.
; subzero: --mcpu x86-64-v4

define <16 x i32> @add_where_less(<16 x i32> %a, <16 x i32> %b, <16 x i32> %others) {
  %less = icmp ult <16 x i32> %a, %b
  %sum = add <16 x i32> %a, %b
  %chosen = select <16 x i1> %less, <16 x i32> %sum, <16 x i32> %others
  ret <16 x i32> %chosen
}

define i64 @matches_in_tail(ptr %text, i64 %present, <64 x i8> %letters) {
  %mask = bitcast i64 %present to <64 x i1>
  %bytes = call <64 x i8> @llvm.masked.load.v64i8.p0(ptr align 1 %text, <64 x i1> %mask, <64 x i8> zeroinitializer)
  %equal = icmp eq <64 x i8> %bytes, %letters
  %bits = bitcast <64 x i1> %equal to i64
  ret i64 %bits
}

define <8 x i32> @narrow(<8 x i64> %a) {
  %low = trunc <8 x i64> %a to <8 x i32>
  ret <8 x i32> %low
}
