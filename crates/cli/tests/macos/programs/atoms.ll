; The linker drops the unused definitions between these, so no distance may be taken for known.

@unused_first = global [24 x i8] c"in front of all others.."
@first = global i32 1
@unused_between = weak global [40 x i8] zeroinitializer
@hidden = private global [2 x i32] [i32 2, i32 3]
@inside = alias i32, getelementptr (i8, ptr @hidden, i32 4)
@unused_after = global [24 x i8] c"between them and the end"
@distances = global { i32, i64 } {
  i32 trunc (i64 sub (i64 ptrtoint (ptr @hidden to i64), i64 ptrtoint (ptr @first to i64)) to i32),
  i64 sub (i64 ptrtoint (ptr @prefixed to i64), i64 ptrtoint (ptr @distances to i64)) }
@entry_one = internal global i32 10, section "__DATA,__entries"
@entry_two = private global i32 20, section "__DATA, __entries, regular"
@"\01section$start$__DATA$__entries" = external global i32
@"\01section$end$__DATA$__entries" = external global i32
@order = internal global i32 0

@llvm.used = appending global [2 x ptr] [ptr @entry_one, ptr @entry_two], section "llvm.metadata"
@llvm.global_ctors = appending global [2 x { i32, ptr, ptr }] [
  { i32, ptr, ptr } { i32 65535, ptr @"second one", ptr null }, { i32, ptr, ptr } { i32 101, ptr @earliest, ptr null }]
@llvm.global_dtors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @last, ptr null }]

declare void @_exit(i32)

define void @unused() {
  unreachable
}

define private i32 @prefixed() prefix i32 77 {
  ret i32 5
}

define internal void @earliest() section "__TEXT,__StaticInit,regular,pure_instructions" {
  store i32 3, ptr @order
  ret void
}

define void @"second one"() {
  %old = load i32, ptr @order
  %new = mul i32 %old, 2
  store i32 %new, ptr @order
  ret void
}

; Only this can make the program end well.
define internal void @last() {
  %order = load i32, ptr @order
  call void @_exit(i32 %order)
  unreachable
}

define internal void @expect(i64 %actual, i64 %expected, i32 %code) noinline {
  %is_right = icmp eq i64 %actual, %expected
  br i1 %is_right, label %right, label %wrong
wrong:
  call void @_exit(i32 %code)
  unreachable
right:
  ret void
}

define internal void @expect_at(ptr %place, i64 %expected, i32 %code) noinline {
  %word = load volatile i32, ptr %place
  %actual = sext i32 %word to i64
  call void @expect(i64 %actual, i64 %expected, i32 %code)
  ret void
}

define i32 @main() {
  %short = load volatile i32, ptr @distances
  %hidden = getelementptr i8, ptr @first, i32 %short
  call void @expect_at(ptr %hidden, i64 2, i32 10)
  call void @expect_at(ptr @inside, i64 3, i32 11)
  %long = load volatile i64, ptr getelementptr ({ i32, i64 }, ptr @distances, i32 0, i32 1)
  %function = getelementptr i8, ptr @distances, i64 %long
  %prefix = getelementptr i8, ptr %function, i32 -4
  call void @expect_at(ptr %prefix, i64 77, i32 12)
  %five = call i32 %function()
  %wide = zext i32 %five to i64
  call void @expect(i64 %wide, i64 5, i32 13)
  call void @expect_at(ptr @order, i64 6, i32 14)
  %start = ptrtoint ptr @"\01section$start$__DATA$__entries" to i64
  %end = ptrtoint ptr @"\01section$end$__DATA$__entries" to i64
  %size = sub i64 %end, %start
  call void @expect(i64 %size, i64 8, i32 15)
  store i32 0, ptr @order
  ret i32 1
}
