; Exits with 0 if phis are right after their branches are split, or their copies are made early.

; The phis exchange their values, and are used past the loop: a careless copy would lose them.
define i32 @last_before(i32 %limit) {
entry:
  br label %loop
loop:
  %count = phi i32 [ 0, %entry ], [ %next, %loop ]
  %left = phi i32 [ 10, %entry ], [ %right, %loop ]
  %right = phi i32 [ 20, %entry ], [ %left, %loop ]
  %next = add i32 %count, 1
  %again = icmp ult i32 %next, %limit
  br i1 %again, label %loop, label %done
done:
  %result = add i32 %count, %left
  ret i32 %result
}

; Both halves of the branch lead to the phi.
define i32 @classify(i32 %a, i32 %b) {
entry:
  %positive = icmp sgt i32 %a, 0
  %small = icmp slt i32 %b, 9
  %both = and i1 %positive, %small
  br i1 %both, label %add, label %join
add:
  %sum = add i32 %a, %b
  br label %join
join:
  %result = phi i32 [ %b, %entry ], [ %sum, %add ]
  ret i32 %result
}

define i32 @main() {
  %last = call i32 @last_before(i32 5)
  %first = call i32 @classify(i32 1, i32 2)
  %second = call i32 @classify(i32 1, i32 100)
  %third = call i32 @classify(i32 -1, i32 -200)
  %half = add i32 %last, %first
  %other = add i32 %second, %third
  %sum = add i32 %half, %other
  %wrong = icmp ne i32 %sum, -83
  %status = zext i1 %wrong to i32
  ret i32 %status
}

; Never called, so a profile leaves it out.
define void @idle() {
  ret void
}
