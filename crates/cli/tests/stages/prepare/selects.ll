; Cheap sides of a branch become a select; a side that loads does not.
; targets: x86-64
; subzero: --optimizer

define i32 @cheap(i32 %a, i32 %b) {
entry:
  %less = icmp slt i32 %a, %b
  br i1 %less, label %other, label %join
other:
  %sum = add i32 %a, %b
  br label %join
join:
  %r = phi i32 [ %a, %entry ], [ %sum, %other ]
  ret i32 %r
}

define i32 @loading(i1 %c, ptr %p) {
entry:
  br i1 %c, label %other, label %join
other:
  %x = load i32, ptr %p
  br label %join
join:
  %r = phi i32 [ 0, %entry ], [ %x, %other ]
  ret i32 %r
}
