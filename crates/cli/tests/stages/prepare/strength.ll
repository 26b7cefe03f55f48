; A pointer that advances replaces the product, and then the counter.
; targets: x86-64

define void @clear(ptr %records, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %record = getelementptr [3 x i32], ptr %records, i64 %i
  store i32 0, ptr %record
  %next = add i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
