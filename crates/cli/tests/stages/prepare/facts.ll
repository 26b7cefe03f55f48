; A test that earlier branches decide goes, and one that they do not decide stays.
; targets: x86-64
; subzero: --optimizer

declare void @fail()

define i32 @checked(ptr %p, i64 %i, i64 %n, i64 %length) {
entry:
  %fits = icmp ule i64 %n, %length
  br i1 %fits, label %first, label %failure
first:
  %below = icmp ult i64 %i, %n
  br i1 %below, label %implied, label %failure
implied:
  %outside = icmp uge i64 %i, %length
  br i1 %outside, label %failure, label %open
open:
  %negative = icmp slt i64 %i, 0
  br i1 %negative, label %failure, label %done
done:
  %at = getelementptr i32, ptr %p, i64 %i
  %r = load i32, ptr %at
  ret i32 %r
failure:
  call void @fail()
  unreachable
}

define void @counted(ptr %p, i32 %n) {
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %store ]
  %more = icmp slt i32 %i, %n
  br i1 %more, label %check, label %done
check:
  %next = add i32 %i, 1
  %inside = icmp ult i32 %i, %n
  br i1 %inside, label %store, label %failure
store:
  store volatile i32 %i, ptr %p
  br label %test
failure:
  call void @fail()
  unreachable
done:
  ret void
}
