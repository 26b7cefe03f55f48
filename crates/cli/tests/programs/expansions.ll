; What the legalizer turns into loops, library calls and hidden pointers. The exit code numbers the failed check.

@memory = global [64 x i8] zeroinitializer, align 16
@copy = global [600 x i8] zeroinitializer

%large = type { i64, i1, [3 x i24], double, <3 x i16>, i128, i64, i64, i64, i64, i64, i64 }

declare void @exit(i32)
declare i1 @llvm.allow.runtime.check(metadata)
declare void @llvm.memset.inline.p0.i32(ptr, i8, i32, i1)
declare void @llvm.memcpy.inline.p0.p0.i32(ptr, ptr, i32, i1)

define void @check(i1 %holds, i32 %number) {
  br i1 %holds, label %pass, label %fail
pass:
  ret void
fail:
  call void @exit(i32 %number)
  unreachable
}

; Updates of a byte or two leave the rest of their word alone.
define void @fields() {
  store i32 u0x3c00aa01, ptr @memory
  %second = getelementptr i8, ptr @memory, i32 1
  %upper = getelementptr i8, ptr @memory, i32 2
  %a = atomicrmw udec_wrap ptr @memory, i8 9 seq_cst
  %b = atomicrmw udec_wrap ptr @memory, i8 9 seq_cst
  %c = atomicrmw max ptr %second, i8 5 seq_cst
  %d = atomicrmw fadd ptr %upper, half 2.0 seq_cst
  %missed = cmpxchg ptr %second, i8 6, i8 7 seq_cst seq_cst
  %hit = cmpxchg ptr %second, i8 5, i8 -1 seq_cst seq_cst
  %word = load i32, ptr @memory
  %is_word = icmp eq i32 %word, u0x4200ff09
  call void @check(i1 %is_word, i32 1)
  %is_old = icmp eq i8 %c, u0xaa
  call void @check(i1 %is_old, i32 2)
  %first = extractvalue { i8, i1 } %missed, 1
  %then = extractvalue { i8, i1 } %hit, 1
  %in_order = icmp ult i1 %first, %then
  call void @check(i1 %in_order, i32 3)
  ret void
}

define void @wide_atomics() {
  store atomic i128 u0xffffffffffffffff, ptr @memory seq_cst, align 16
  %a = atomicrmw uinc_wrap ptr @memory, i128 -1 seq_cst
  %b = load atomic i128, ptr @memory acquire, align 16
  %carried = icmp eq i128 %b, u0x10000000000000000
  call void @check(i1 %carried, i32 4)
  %other = getelementptr i8, ptr @memory, i32 16
  store atomic double 1.5, ptr %other release, align 8
  %c = atomicrmw fmax ptr %other, double 4.0 monotonic
  %d = atomicrmw xchg ptr %other, double 0.0 monotonic
  %sum = fadd double %c, %d
  %is_sum = fcmp oeq double %sum, 5.5
  call void @check(i1 %is_sum, i32 5)
  ret void
}

; A loop in the middle of a block whose successors have phis.
define i256 @halvings(i256 %start, i256 %divisor) {
entry:
  br label %round
round:
  %value = phi i256 [ %start, %entry ], [ %next, %round ]
  %count = phi i256 [ 0, %entry ], [ %more, %round ]
  %next = udiv i256 %value, %divisor
  %more = add i256 %count, 1
  %is_zero = icmp eq i256 %next, 0
  br i1 %is_zero, label %done, label %round
done:
  %result = phi i256 [ %more, %round ]
  ret i256 %result
}

define %large @update(%large %old, i1 %changes) {
  %a = insertvalue %large %old, i24 -2, 2, 1
  %b = insertvalue %large %a, <3 x i16> <i16 1, i16 2, i16 3>, 4
  %c = insertvalue %large %b, i64 -7, 11
  %new = select i1 %changes, %large %c, %large %old
  ret %large %new
}

define i1 @invert(i1 %value) {
  %inverse = xor i1 %value, true
  ret i1 %inverse
}

define i1 @jump_to_invert(i1 %value) {
  %result = musttail call i1 @invert(i1 %value)
  ret i1 %result
}

define i32 @main() {
  call void @fields()
  call void @wide_atomics()

  %digits = call i256 @halvings(i256 -1, i256 10)
  %is_digits = icmp eq i256 %digits, 78
  call void @check(i1 %is_digits, i32 6)

  %large = call %large @update(%large zeroinitializer, i1 true)
  %odd = extractvalue %large %large, 2, 1
  %is_odd = icmp eq i24 %odd, -2
  call void @check(i1 %is_odd, i32 7)
  %last = extractvalue %large %large, 11
  %is_last = icmp eq i64 %last, -7
  call void @check(i1 %is_last, i32 8)

  %upper = getelementptr i8, ptr @copy, i32 300
  call void @llvm.memset.inline.p0.i32(ptr @copy, i8 5, i32 299, i1 false)
  call void @llvm.memcpy.inline.p0.p0.i32(ptr %upper, ptr @copy, i32 300, i1 false)
  %end = getelementptr i8, ptr @copy, i32 598
  %tail = load i16, ptr %end, align 1
  %is_tail = icmp eq i16 %tail, 5
  call void @check(i1 %is_tail, i32 9)

  %inverse = call i1 @jump_to_invert(i1 false)
  call void @check(i1 %inverse, i32 10)

  %allowed = call i1 @llvm.allow.runtime.check(metadata !"bounds")
  call void @check(i1 %allowed, i32 11)
  ret i32 0
}
