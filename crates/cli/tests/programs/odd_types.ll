; Integers of odd widths and aggregates as values. The exit status is the number of the first failed check.

@bytes = global [8 x i8] c"\01\02\83\04\05\06\07\08"

define {i1, i128} @wide_step(i128 %value, i24 %step) noinline {
  %extended = sext i24 %step to i128
  %sum = add i128 %value, %extended
  %fell = icmp ult i128 %sum, %value
  %half = insertvalue {i1, i128} poison, i1 %fell, 0
  %whole = insertvalue {i1, i128} %half, i128 %sum, 1
  ret {i1, i128} %whole
}

define i32 @main() {
  %three = load volatile i24, ptr @bytes
  %shifted = ashr i24 %three, 20
  %shift_ok = icmp eq i24 %shifted, -8
  br i1 %shift_ok, label %wide, label %failed

wide:
  %result = call {i1, i128} @wide_step(i128 18446744073709551616, i24 %shifted)
  %fell = extractvalue {i1, i128} %result, 0
  %sum = extractvalue {i1, i128} %result, 1
  %sum_ok = icmp eq i128 %sum, 18446744073709551608
  %wide_ok = and i1 %fell, %sum_ok
  br i1 %wide_ok, label %store, label %failed

store:
  %five = trunc i128 %sum to i40
  store volatile i40 %five, ptr @bytes
  %all = load volatile i64, ptr @bytes, align 1
  %store_ok = icmp eq i64 %all, u0x080706FFFFFFFFF8
  br i1 %store_ok, label %divide, label %failed

divide:
  %narrow = trunc i24 %three to i7
  %negative = sub i7 -50, %narrow
  %quotient = sdiv i7 %negative, 5
  %divide_ok = icmp eq i7 %quotient, -10
  br i1 %divide_ok, label %passed, label %failed

passed:
  ret i32 0

failed:
  %check = phi i32 [ 1, %0 ], [ 2, %wide ], [ 3, %store ], [ 4, %divide ]
  ret i32 %check
}
