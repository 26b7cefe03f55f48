; Addresses, loads and updates are folded into operands.
@table = internal global [8 x i32] zeroinitializer

define i32 @scaled(ptr %p, i64 %i, i32 %x) {
  %q = getelementptr { i64, [0 x i32] }, ptr %p, i64 0, i32 1, i64 %i
  %v = load i32, ptr %q
  %r = xor i32 %x, %v
  ret i32 %r
}

define void @count() {
  %p = getelementptr i32, ptr @table, i64 3
  %v = load i32, ptr %p
  %n = add i32 %v, 1
  store i32 %n, ptr %p
  ret void
}

define i64 @free_extension(i32 %a, i32 %b) {
  %s = add i32 %a, %b
  %r = zext i32 %s to i64
  ret i64 %r
}

define i32 @divide_once(i32 %a, i32 %b) {
  %q = udiv i32 %a, %b
  %r = urem i32 %a, %b
  %x = xor i32 %q, %r
  ret i32 %x
}
