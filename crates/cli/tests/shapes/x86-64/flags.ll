; Branches and choices read the flags of the instruction that computes their condition.
declare void @rare()

define i32 @no_test(i32 %a, i32 %b, i32 %c) {
  %x = xor i32 %a, %b
  %z = icmp eq i32 %x, 0
  %r = select i1 %z, i32 %c, i32 %x
  ret i32 %r
}

define i64 @overflow(i64 %a, i64 %b, i64 %c) {
  %s = call { i64, i1 } @llvm.sadd.with.overflow.i64(i64 %a, i64 %b)
  %v = extractvalue { i64, i1 } %s, 0
  %o = extractvalue { i64, i1 } %s, 1
  %r = select i1 %o, i64 %c, i64 %v
  ret i64 %r
}

define void @exchange(ptr %p) {
  %s = cmpxchg ptr %p, i32 0, i32 1 seq_cst seq_cst
  %ok = extractvalue { i32, i1 } %s, 1
  br i1 %ok, label %done, label %slow
slow:
  tail call void @rare()
  ret void
done:
  ret void
}

define double @minimum(double %a, double %b) {
  %less = fcmp olt double %a, %b
  %r = select i1 %less, double %a, double %b
  ret double %r
}
