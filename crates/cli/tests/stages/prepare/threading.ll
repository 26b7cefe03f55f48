; A block whose branch is decided on an edge is copied there, and its values are joined further on.
; targets: x86-64
; subzero: --optimizer

declare i32 @step()

define i32 @status(i1 %c, ptr %p) {
entry:
  br i1 %c, label %try, label %test
try:
  %got = call i32 @step()
  br label %test
test:
  %code = phi i32 [ 0, %entry ], [ %got, %try ]
  %count = load i32, ptr %p
  %failed = icmp ne i32 %code, 0
  br i1 %failed, label %failure, label %success
failure:
  ret i32 %code
success:
  ret i32 %count
}
