; A jump that brings a constant goes straight to where the test of it leads, and empty blocks go.
; targets: x86-64

declare void @act()

define void @both(i1 %a, i1 %b) {
entry:
  %slot = alloca i1
  store i1 false, ptr %slot
  br i1 %a, label %second, label %test
second:
  store i1 %b, ptr %slot
  br label %test
test:
  %v = load i1, ptr %slot
  br i1 %v, label %empty, label %done
empty:
  br label %yes
yes:
  call void @act()
  br label %done
done:
  ret void
}
