; A shared library whose exported definitions are `dso_local`, as with `-fno-semantic-interposition`.

@counter = dso_local global [2 x i32] [i32 1, i32 2]
@second = dso_local alias i32, getelementptr (i32, ptr @counter, i32 1)
@"odd name" = dso_local constant i32 30
@also_next = dso_local alias i32 (i32), ptr @next
@distance = dso_local constant i32 sub (i32 ptrtoint (ptr @next to i32), i32 ptrtoint (ptr @distance to i32))

define dso_local i32 @before(i32 %x) {
  %r = tail call i32 @next(i32 %x)
  ret i32 %r
}

define dso_local i32 @next(i32 %x) noinline {
  %r = add i32 %x, 1
  ret i32 %r
}

define dso_local ptr @address_of_next() {
  ret ptr @next
}

define dso_local ptr @address_of_second() {
  ret ptr @second
}

define dso_local i32 @sum() {
  %a = load i32, ptr @counter
  %b = load i32, ptr @second
  %c = load volatile i32, ptr @"odd name"
  %ab = add i32 %a, %b
  %abc = add i32 %ab, %c
  %d = call i32 @next(i32 %abc)
  %e = call i32 @also_next(i32 %d)
  store i32 %e, ptr @counter
  ret i32 %e
}
