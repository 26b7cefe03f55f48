; link: -lm -latomic
; The updates that LLVM 23 added, and those that its x86 code generator leaves in a module.
declare void @abort()

define internal void @check(i1 %holds) {
  br i1 %holds, label %good, label %bad
good:
  ret void
bad:
  call void @abort()
  unreachable
}

@cell = global i32 2
@pair = global <2 x i16> <i16 -1, i16 5>

define i32 @main() {
  %r1 = call i8 @llvm.x86.atomic.sub.cc.i32(ptr @cell, i32 1, i32 4)
  %c1 = icmp eq i8 %r1, 0
  call void @check(i1 %c1)
  %r2 = call i8 @llvm.x86.atomic.sub.cc.i32(ptr @cell, i32 1, i32 4)
  %c2 = icmp eq i8 %r2, 1
  call void @check(i1 %c2)
  %r3 = call i8 @llvm.x86.atomic.add.cc.i32(ptr @cell, i32 -1, i32 8)
  %c3 = icmp eq i8 %r3, 1
  call void @check(i1 %c3)
  %r4 = call i8 @llvm.x86.atomic.and.cc.i32(ptr @cell, i32 12, i32 9)
  %c4 = icmp eq i8 %r4, 1
  call void @check(i1 %c4)
  %r5 = call i8 @llvm.x86.atomic.xor.cc.i32(ptr @cell, i32 12, i32 5)
  %c5 = icmp eq i8 %r5, 0
  call void @check(i1 %c5)
  %r6 = call i8 @llvm.x86.atomic.or.cc.i32(ptr @cell, i32 8, i32 5)
  %c6 = icmp eq i8 %r6, 1
  call void @check(i1 %c6)
  %r7 = call i32 @llvm.x86.atomic.bts.i32(ptr @cell, i8 3)
  %c7 = icmp eq i32 %r7, 8
  call void @check(i1 %c7)
  %r8 = call i32 @llvm.x86.atomic.btc.i32(ptr @cell, i8 1)
  %c8 = icmp eq i32 %r8, 0
  call void @check(i1 %c8)
  %r9 = call i8 @llvm.x86.atomic.btr.rm.i32(ptr @cell, i32 3)
  %c9 = icmp eq i8 %r9, 1
  call void @check(i1 %c9)
  %r10 = load i32, ptr @cell
  %c10 = icmp eq i32 %r10, 2
  call void @check(i1 %c10)
  store float 1.0, ptr @cell
  atomicrmw fmaximumnum ptr @cell, float 4.0 seq_cst
  atomicrmw fminimumnum ptr @cell, float +qnan seq_cst
  atomicrmw fminimumnum ptr @cell, float 2.0 seq_cst
  %r11 = load i32, ptr @cell
  %c11 = icmp eq i32 %r11, u0x40000000
  call void @check(i1 %c11)
  %old = atomicrmw elementwise add ptr @pair, <2 x i16> <i16 1, i16 2> monotonic
  %r12 = bitcast <2 x i16> %old to i32
  %c12 = icmp eq i32 %r12, u0x0005ffff
  call void @check(i1 %c12)
  %r13 = load i32, ptr @pair
  %c13 = icmp eq i32 %r13, u0x00070000
  call void @check(i1 %c13)
  ret i32 0
}
