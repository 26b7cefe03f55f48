; Prologue data runs first. This jumps over a distance, as the signatures of clang 14's UBSan do.
; targets: x86-64 x86-32

@payload = internal global i32 77

define internal i32 @marked(i32 %x) prologue <{ i8, i8, i16, i32 }> <{ i8 235, i8 6, i16 0,
  i32 sub (i32 ptrtoint (ptr @payload to i32), i32 ptrtoint (ptr @marked to i32)) }> {
  %difference = sub i32 %x, 77
  ret i32 %difference
}

define i32 @main() {
  %distance = load i32, ptr getelementptr (i8, ptr @marked, i32 4)
  %variable = getelementptr i8, ptr @marked, i32 %distance
  %value = load i32, ptr %variable
  %status = call i32 @marked(i32 %value)
  ret i32 %status
}
