; Aliases of the distance between two variables.
; targets: x86-64 aarch64
@near = internal global i32 1
@far = internal global i32 2
@distance = alias i8, inttoptr (i64 sub (i64 ptrtoint (ptr @far to i64), i64 ptrtoint (ptr @near to i64)) to ptr)
@further = alias i8, getelementptr (i8, ptr @distance, i64 3)
@stored = global ptr @further

define i32 @main() {
  %end = getelementptr i8, ptr @near, i64 ptrtoint (ptr @distance to i64)
  %value = load volatile i32, ptr %end
  %loaded = load volatile ptr, ptr @stored
  %has_value = icmp eq i32 %value, 2
  %has_offset = icmp eq ptr %loaded, getelementptr (i8, ptr @distance, i64 3)
  %holds = and i1 %has_value, %has_offset
  %status = select i1 %holds, i32 0, i32 1
  ret i32 %status
}
