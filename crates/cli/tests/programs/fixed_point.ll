; Fixed-point products and quotients. Saturating multiplication of integers is one with no bits after the point.
declare void @abort()

define internal void @check(i1 %holds) {
  br i1 %holds, label %good, label %bad
good:
  ret void
bad:
  call void @abort()
  unreachable
}

define i32 @main() {
  %r1 = call i8 @llvm.smul.fix.i8(i8 -7, i8 3, i32 1)
  %c1 = icmp eq i8 %r1, -11
  call void @check(i1 %c1)
  %r2 = call i8 @llvm.umul.fix.i8(i8 200, i8 100, i32 8)
  %c2 = icmp eq i8 %r2, 78
  call void @check(i1 %c2)
  %r3 = call i8 @llvm.smul.fix.sat.i8(i8 -100, i8 2, i32 0)
  %c3 = icmp eq i8 %r3, -128
  call void @check(i1 %c3)
  %r4 = call i64 @llvm.smul.fix.sat.i64(i64 -1099511627776, i64 -1099511627776, i32 0)
  %c4 = icmp eq i64 %r4, 9223372036854775807
  call void @check(i1 %c4)
  %r5 = call i24 @llvm.smul.fix.sat.i24(i24 -300, i24 5, i32 2)
  %c5 = icmp eq i24 %r5, -375
  call void @check(i1 %c5)
  %r6 = call i64 @llvm.umul.fix.sat.i64(i64 1099511627776, i64 1099511627776, i32 4)
  %c6 = icmp eq i64 %r6, 18446744073709551615
  call void @check(i1 %c6)
  %r7 = call i8 @llvm.sdiv.fix.i8(i8 -1, i8 3, i32 2)
  %c7 = icmp eq i8 %r7, -2
  call void @check(i1 %c7)
  %r8 = call i8 @llvm.sdiv.fix.i8(i8 -3, i8 2, i32 1)
  %c8 = icmp eq i8 %r8, -3
  call void @check(i1 %c8)
  %r9 = call i32 @llvm.udiv.fix.i32(i32 1, i32 3, i32 32)
  %c9 = icmp eq i32 %r9, 1431655765
  call void @check(i1 %c9)
  %r10 = call i16 @llvm.sdiv.fix.sat.i16(i16 -32768, i16 -1, i32 15)
  %c10 = icmp eq i16 %r10, 32767
  call void @check(i1 %c10)
  %r11 = call i8 @llvm.udiv.fix.sat.i8(i8 100, i8 1, i32 4)
  %c11 = icmp eq i8 %r11, 255
  call void @check(i1 %c11)
  %lanes = call <2 x i16> @llvm.smul.fix.sat.v2i16(<2 x i16> <i16 300, i16 -2>, <2 x i16> <i16 300, i16 3>, i32 0)
  %r12 = bitcast <2 x i16> %lanes to i32
  %c12 = icmp eq i32 %r12, u0xfffa7fff
  call void @check(i1 %c12)
  ret i32 0
}
