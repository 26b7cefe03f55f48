; Code without any slot is folded too: identities, rotates, narrow arithmetic, constant data and `strlen`.
; targets: x86-64
; subzero: --optimizer

@text = private constant [6 x i8] c"hello\00"
@table = internal constant { i16, ptr } { i16 7, ptr @text }
@replaceable = weak constant i32 5
declare i64 @strlen(ptr)

define i32 @answer(i32 %a, i32 %b) {
  %x = mul i32 %a, %b
  %y = mul i32 %b, %a
  %zero = xor i32 %x, %y
  %product = mul i32 6, 7
  %r = add i32 %zero, %product
  ret i32 %r
}

define i32 @rotate(i32 %x, i32 %n) {
  %rest = sub i32 32, %n
  %high = shl i32 %x, %n
  %low = lshr i32 %x, %rest
  %r = or i32 %high, %low
  ret i32 %r
}

define i8 @narrow(i8 %x) {
  %wide = zext i8 %x to i32
  %sum = add i32 %wide, 300
  %r = trunc i32 %sum to i8
  ret i8 %r
}

define i64 @constants(ptr %out) {
  %field = getelementptr i8, ptr @table, i64 8
  %string = load ptr, ptr %field
  %length = call i64 @strlen(ptr %string)
  %kept = load i32, ptr @replaceable
  store i32 %kept, ptr %out
  ret i64 %length
}
