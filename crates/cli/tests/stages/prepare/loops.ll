; A loop is rotated, a load that no store of it overlaps is hoisted, and the counter gets as wide as an address.
; targets: x86-64
; subzero: --optimizer

@cells = global [100 x i32] zeroinitializer
@factor = global i32 0

define void @scale(i32 %from, i32 %to) {
entry:
  br label %test
test:
  %i = phi i32 [ %from, %entry ], [ %next, %body ]
  %more = icmp slt i32 %i, %to
  br i1 %more, label %body, label %done
body:
  %wide = sext i32 %i to i64
  %at = getelementptr i32, ptr @cells, i64 %wide
  %old = load i32, ptr %at
  %by = load i32, ptr @factor
  %new = mul i32 %old, %by
  store i32 %new, ptr %at
  %next = add nsw i32 %i, 1
  br label %test
done:
  ret void
}
