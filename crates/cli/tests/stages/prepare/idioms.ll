; An expectation becomes weights, and a jump through a scope's exit goes to its target.
; targets: x86-64
; subzero: --optimizer

declare void @act(i32)
declare i1 @llvm.expect.i1(i1, i1)

define void @leave(i1 %c) {
entry:
  %target = alloca i32
  %rare = call i1 @llvm.expect.i1(i1 %c, i1 false)
  br i1 %rare, label %early, label %late
early:
  store i32 1, ptr %target
  br label %cleanup
late:
  call void @act(i32 0)
  store i32 0, ptr %target
  br label %cleanup
cleanup:
  %where = load i32, ptr %target
  switch i32 %where, label %end [ i32 0, label %rest ]
rest:
  call void @act(i32 1)
  br label %end
end:
  ret void
}
