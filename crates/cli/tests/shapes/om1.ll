; Without optimization a variable stays in its slot, and a comparison still joins its branch.
; subzero: -Om1

declare i32 @next(i32)

define i32 @variable(i32 %a) {
  %slot = alloca i32
  store i32 %a, ptr %slot
  %v = load i32, ptr %slot
  %r = add i32 %v, 5
  ret i32 %r
}

define i32 @across_blocks(ptr %p, i32 %limit) {
entry:
  %field = getelementptr i8, ptr %p, i32 8
  %v = load i32, ptr %field
  %small = icmp slt i32 %v, %limit
  br i1 %small, label %call, label %done
call:
  %result = call i32 @next(i32 %v)
  br label %done
done:
  %r = phi i32 [ %limit, %entry ], [ %result, %call ]
  ret i32 %r
}
