; The product leaves the loop. The division, which may trap, does not.
; targets: x86-64

define void @invariant(i32 %a, i32 %b, ptr %p) {
entry:
  %slot = alloca i32
  store i32 %a, ptr %slot
  %v = load i32, ptr %slot
  br label %loop
loop:
  %more = load volatile i1, ptr %p
  br i1 %more, label %body, label %done
body:
  %product = mul i32 %v, %b
  %quotient = udiv i32 %product, %b
  store volatile i32 %quotient, ptr %p
  br label %loop
done:
  ret void
}
