; Dense cases take a table, and sparse ones comparisons.
; targets: x86-64

define i32 @dense(i32 %a) {
  switch i32 %a, label %other [
    i32 1, label %case0
    i32 2, label %case1
    i32 3, label %case2
    i32 4, label %case3
    i32 5, label %case4
  ]
case0:
  ret i32 10
case1:
  ret i32 11
case2:
  ret i32 12
case3:
  ret i32 13
case4:
  ret i32 14
other:
  ret i32 0
}

define i32 @sparse(i32 %a) {
  switch i32 %a, label %other [
    i32 1, label %case0
    i32 1000, label %case1
  ]
case0:
  ret i32 10
case1:
  ret i32 11
other:
  ret i32 0
}
