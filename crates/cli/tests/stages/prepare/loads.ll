; A load is known across writes elsewhere and across a join, but not across a volatile or atomic access.
; targets: x86-64
; subzero: --optimizer

define i32 @fields(ptr %s, i1 %c) {
entry:
  %second = getelementptr i8, ptr %s, i64 4
  %a = load i32, ptr %s
  br i1 %c, label %write, label %join
write:
  store i32 1, ptr %second
  br label %join
join:
  %same = load i32, ptr %s
  %unknown = load i32, ptr %second
  %x = sub i32 %a, %same
  %r = add i32 %x, %unknown
  ret i32 %r
}

define i32 @ordered(ptr %s, ptr %flag) {
  %a = load i32, ptr %s
  %ready = load atomic i32, ptr %flag acquire, align 4
  %b = load i32, ptr %s
  %c = load volatile i32, ptr %s
  %x = sub i32 %a, %b
  %r = sub i32 %x, %c
  ret i32 %r
}
