; Shifts, extensions and products fold into the instructions that use them.

define i32 @shifted(i32 %a, i32 %b) {
  %scaled = shl i32 %a, 3
  %difference = sub i32 %scaled, %b
  ret i32 %difference
}

define i32 @element(ptr %table, i32 %index) {
  %address = getelementptr i32, ptr %table, i32 %index
  %word = load i32, ptr %address
  ret i32 %word
}

define i32 @field_plus_byte(i32 %a, i32 %b) {
  %lowered = lshr i32 %a, 5
  %field = and i32 %lowered, 1023
  %byte = and i32 %b, 255
  %sum = add i32 %field, %byte
  ret i32 %sum
}

define i64 @accumulated(i64 %sum, i32 %a, i32 %b) {
  %wide_a = zext i32 %a to i64
  %wide_b = zext i32 %b to i64
  %product = mul i64 %wide_a, %wide_b
  %result = add i64 %product, %sum
  ret i64 %result
}
