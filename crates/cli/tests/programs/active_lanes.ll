; What LLVM's vectorizer makes of conditional assignments, conditional divisions and widening sums.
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
  %r1 = call i8 @llvm.experimental.vector.extract.last.active.v4i8(<4 x i8> <i8 10, i8 20, i8 30, i8 40>, <4 x i1> <i1 1, i1 0, i1 1, i1 0>, i8 7)
  %c1 = icmp eq i8 %r1, 30
  call void @check(i1 %c1)
  %r2 = call i8 @llvm.experimental.vector.extract.last.active.v4i8(<4 x i8> <i8 10, i8 20, i8 30, i8 40>, <4 x i1> zeroinitializer, i8 7)
  %c2 = icmp eq i8 %r2, 7
  call void @check(i1 %c2)
  %quotients = call <4 x i8> @llvm.masked.sdiv.v4i8(<4 x i8> <i8 10, i8 20, i8 30, i8 40>, <4 x i8> <i8 0, i8 -5, i8 0, i8 0>, <4 x i1> <i1 0, i1 1, i1 0, i1 0>)
  %r3 = extractelement <4 x i8> %quotients, i32 1
  %c3 = icmp eq i8 %r3, -4
  call void @check(i1 %c3)
  %sums = call <2 x i8> @llvm.vector.partial.reduce.add.v2i8.v4i8(<2 x i8> <i8 1, i8 2>, <4 x i8> <i8 10, i8 20, i8 30, i8 40>)
  %r4 = call i8 @llvm.vector.reduce.add.v2i8(<2 x i8> %sums)
  %c4 = icmp eq i8 %r4, 103
  call void @check(i1 %c4)
  ret i32 0
}
