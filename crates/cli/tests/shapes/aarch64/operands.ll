; Shifts, extensions, immediates and products fold into the instruction that uses them.

define i64 @extended(i64 %a, i32 %b) {
  %wide = sext i32 %b to i64
  %scaled = shl i64 %wide, 3
  %sum = add i64 %a, %scaled
  ret i64 %sum
}

define i32 @shifted_and_complemented(i32 %a, i32 %b) {
  %shifted = lshr i32 %b, 7
  %not = xor i32 %shifted, -1
  %both = and i32 %a, %not
  ret i32 %both
}

define i64 @repeating_mask(i64 %a) {
  %kept = and i64 %a, u0x0ff00ff00ff00ff0
  ret i64 %kept
}

define i32 @extract(i32 %a) {
  %shifted = lshr i32 %a, 7
  %field = and i32 %shifted, 31
  ret i32 %field
}

define i32 @insert(i32 %a, i32 %b) {
  %kept = and i32 %a, -3841
  %field = and i32 %b, 15
  %placed = shl i32 %field, 8
  %merged = or i32 %kept, %placed
  ret i32 %merged
}

define i64 @long_product(i64 %a, i32 %b, i32 %c) {
  %x = sext i32 %b to i64
  %y = sext i32 %c to i64
  %product = mul i64 %x, %y
  %difference = sub i64 %a, %product
  ret i64 %difference
}
