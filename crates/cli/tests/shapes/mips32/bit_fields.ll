; Release 2's instructions for fields, extensions, rotations and byte order.
define i32 @extracts(i32 %x) {
  %shifted = lshr i32 %x, 7
  %field = and i32 %shifted, 255
  ret i32 %field
}

define i32 @clears(i32 %x) {
  %aligned = and i32 %x, -16
  ret i32 %aligned
}

define i32 @extends(ptr %p, i16 %half) {
  %byte = load i8, ptr %p
  %a = sext i8 %byte to i32
  %b = sext i16 %half to i32
  %sum = add i32 %a, %b
  ret i32 %sum
}

define i32 @rotates(i32 %x) {
  %swapped = call i32 @llvm.bswap.i32(i32 %x)
  %rotated = call i32 @llvm.fshl.i32(i32 %swapped, i32 %swapped, i32 5)
  ret i32 %rotated
}

declare i32 @llvm.bswap.i32(i32)
declare i32 @llvm.fshl.i32(i32, i32, i32)
