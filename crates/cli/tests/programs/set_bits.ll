; Depositing and extracting bits under a mask, and multiplication without carries.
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
  %r1 = call i7 @llvm.pdep.i7(i7 u0x5b, i7 u0x6d)
  %c1 = icmp eq i7 %r1, u0x65
  call void @check(i1 %c1)
  %r2 = call i7 @llvm.pext.i7(i7 u0x5b, i7 u0x6d)
  %c2 = icmp eq i7 %r2, u0x15
  call void @check(i1 %c2)
  %r3 = call i7 @llvm.clmul.i7(i7 u0x5b, i7 u0x6d)
  %c3 = icmp eq i7 %r3, u0x4f
  call void @check(i1 %c3)
  %r4 = call i32 @llvm.pdep.i32(i32 u0x9e3779b9, i32 u0xf0ff0a01)
  %c4 = icmp eq i32 %r4, u0xf0370001
  call void @check(i1 %c4)
  %r5 = call i32 @llvm.pext.i32(i32 u0x9e3779b9, i32 u0xf0ff0a01)
  %c5 = icmp eq i32 %r5, u0x49bd
  call void @check(i1 %c5)
  %r6 = call i32 @llvm.clmul.i32(i32 u0x9e3779b9, i32 u0xf0ff0a01)
  %c6 = icmp eq i32 %r6, u0x849ec3b9
  call void @check(i1 %c6)
  %r7 = call i32 @llvm.pdep.i32(i32 u0x5, i32 u0x0)
  %c7 = icmp eq i32 %r7, u0x0
  call void @check(i1 %c7)
  %r8 = call i32 @llvm.pext.i32(i32 u0x5, i32 u0x0)
  %c8 = icmp eq i32 %r8, u0x0
  call void @check(i1 %c8)
  %r9 = call i32 @llvm.clmul.i32(i32 u0x5, i32 u0x0)
  %c9 = icmp eq i32 %r9, u0x0
  call void @check(i1 %c9)
  %r10 = call i100 @llvm.pdep.i100(i100 u0xdeadbeefcafef00d123456789, i100 u0x8f0f0000ffff00000000a5a51)
  %c10 = icmp eq i100 %r10, u0x9010000a2b300000000a0201
  call void @check(i1 %c10)
  %r11 = call i100 @llvm.pext.i100(i100 u0xdeadbeefcafef00d123456789, i100 u0x8f0f0000ffff00000000a5a51)
  %c11 = icmp eq i100 %r11, u0x3db95fc49
  call void @check(i1 %c11)
  %r12 = call i100 @llvm.clmul.i100(i100 u0xdeadbeefcafef00d123456789, i100 u0x8f0f0000ffff00000000a5a51)
  %c12 = icmp eq i100 %r12, u0xf41cba7dc13ba14939b797759
  call void @check(i1 %c12)
  %lanes = call <2 x i16> @llvm.pdep.v2i16(<2 x i16> <i16 5, i16 3>, <2 x i16> <i16 240, i16 257>)
  %r13 = bitcast <2 x i16> %lanes to i32
  %c13 = icmp eq i32 %r13, u0x01010050
  call void @check(i1 %c13)
  ret i32 0
}
