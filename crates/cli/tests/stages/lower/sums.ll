; Where only the total of its lanes counts, a term adds neighbouring lanes, and a count subtracts masks.
; targets: x86-64

define i32 @distance(<8 x i8> %a, <8 x i8> %b, <8 x i32> %before) {
  %x = zext <8 x i8> %a to <8 x i32>
  %y = zext <8 x i8> %b to <8 x i32>
  %difference = sub <8 x i32> %x, %y
  %distance = call <8 x i32> @llvm.abs.v8i32(<8 x i32> %difference, i1 true)
  %sum = add nsw <8 x i32> %before, %distance
  %total = call i32 @llvm.vector.reduce.add.v8i32(<8 x i32> %sum)
  ret i32 %total
}

define i32 @products_and_count(<8 x i16> %a, <8 x i16> %b) {
  %x = sext <8 x i16> %a to <8 x i32>
  %y = sext <8 x i16> %b to <8 x i32>
  %product = mul <8 x i32> %x, %y
  %less = icmp slt <8 x i16> %a, %b
  %one = zext <8 x i1> %less to <8 x i32>
  %sum = add <8 x i32> %one, %product
  %total = call i32 @llvm.vector.reduce.add.v8i32(<8 x i32> %sum)
  ret i32 %total
}

define i32 @lanes_are_seen(<8 x i16> %a, <8 x i32> %before, ptr %out) {
  %x = sext <8 x i16> %a to <8 x i32>
  %square = mul <8 x i32> %x, %x
  %sum = add <8 x i32> %square, %before
  store <8 x i32> %sum, ptr %out
  %total = call i32 @llvm.vector.reduce.add.v8i32(<8 x i32> %sum)
  ret i32 %total
}
