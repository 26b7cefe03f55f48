; A branch on two conditions becomes two, and a tail call gets a return of its own.
; targets: x86-64

declare i32 @other()

define i32 @both(i32 %a, i32 %b) {
entry:
  %x = icmp eq i32 %a, 1
  %y = icmp ult i32 %b, 9
  %both = select i1 %x, i1 %y, i1 false
  br i1 %both, label %call, label %done
call:
  %result = tail call i32 @other()
  br label %done
done:
  %r = phi i32 [ 0, %entry ], [ %result, %call ]
  ret i32 %r
}
