; Prefix data ends at a function's address, and may hold distances from it, as GHC's info tables do.
; On x86-32, assemblers differ in the addends that they leave in such data, which a disassembly shows as instructions.
; except: x86-32

@payload = internal global i32 77

define internal i32 @described(i32 %x) align 8 prefix <{ i32, i32, i64 }> <{
  i32 sub (i32 ptrtoint (ptr @payload to i32), i32 ptrtoint (ptr @described to i32)),
  i32 sub (i32 ptrtoint (ptr @short to i32), i32 ptrtoint (ptr @described to i32)),
  i64 5 }> {
  %sum = add i32 %x, 1
  ret i32 %sum
}

define internal i32 @short() prefix [3 x i8] c"\09\00\00" {
  ret i32 1000
}

define internal ptr @follow(ptr %function, i32 %offset) {
  %field = getelementptr i8, ptr %function, i32 %offset
  %distance = load i32, ptr %field
  %target = getelementptr i8, ptr %function, i32 %distance
  ret ptr %target
}

define i32 @main() {
  %variable = call ptr @follow(ptr @described, i32 -16)
  %a = load i32, ptr %variable
  %function = call ptr @follow(ptr @described, i32 -12)
  %b = call i32 %function()
  %c = load i32, ptr getelementptr (i8, ptr @described, i32 -8)
  %byte = load i8, ptr getelementptr (i8, ptr @short, i32 -3)
  %d = zext i8 %byte to i32
  %ab = add i32 %a, %b
  %cd = add i32 %c, %d
  %all = add i32 %ab, %cd
  %sum = call i32 @described(i32 %all)
  %wrong = icmp ne i32 %sum, 1092
  %status = zext i1 %wrong to i32
  ret i32 %status
}
