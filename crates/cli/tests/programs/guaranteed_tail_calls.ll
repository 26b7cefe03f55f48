; except: mips32
; Each chain of calls would overflow the stack if one of them were no jump. The stack arguments grow and shrink.
@next = global ptr @many
@reached = global i32 0

define tailcc {i32, i32} @few(i32 %n, i32 %total) noinline {
  %done = icmp eq i32 %n, 0
  br i1 %done, label %last, label %on
on:
  %callee = load volatile ptr, ptr @next
  %r = tail call tailcc {i32, i32} %callee(i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i64 10, i32 %n, i32 %total)
  br label %out
last:
  %pair = insertvalue {i32, i32} {i32 7, i32 0}, i32 %total, 1
  br label %out
out:
  %result = phi {i32, i32} [%r, %on], [%pair, %last]
  ret {i32, i32} %result
}

define tailcc {i32, i32} @many(i32 %a, i32, i32, i32, i32, i32, i32, i32, i32 %i, i64 %j, i32 %n, i32 %total) noinline {
  %less = sub i32 %n, %a
  %more = add i32 %total, %i
  %r = musttail call tailcc {i32, i32} @framed(i32 %less, i32 %more, i64 %j, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0)
  ret {i32, i32} %r
}

; A realigned frame with a call of its own.
define tailcc {i32, i32} @framed(i32 %n, i32 %total, i64 %j, i32, i32, i32, i32, i32, i32, i32) noinline {
  %cell = alloca i64, align 64
  store volatile i64 %j, ptr %cell
  %ten = call tailcc i32 @read(i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, ptr %cell)
  %more = add i32 %total, %ten
  %r = tail call tailcc {i32, i32} @few(i32 %n, i32 %more)
  ret {i32, i32} %r
}

define tailcc i32 @read(i32, i32, i32, i32, i32, i32, i32, i32, ptr %cell) noinline {
  %wide = load i64, ptr %cell
  %r = trunc i64 %wide to i32
  ret i32 %r
}

define ghccc void @count(i32 %n, i32 %total) noinline nounwind {
  %done = icmp eq i32 %n, 0
  br i1 %done, label %last, label %on
on:
  %less = sub i32 %n, 1
  tail call ghccc void @swap(i32 %total, i32 %less)
  br label %out
last:
  store i32 %total, ptr @reached
  br label %out
out:
  ret void
}

define ghccc void @swap(i32 %total, i32 %n) noinline nounwind {
  %more = add i32 %total, 2
  tail call ghccc void @count(i32 %n, i32 %more)
  unreachable
}

define void @run_haskell() noinline {
  call ghccc void @count(i32 1500000, i32 0)
  ret void
}

define i32 @main() {
  %pair = call tailcc {i32, i32} @few(i32 600000, i32 0)
  call void @run_haskell()
  %seven = extractvalue {i32, i32} %pair, 0
  %total = extractvalue {i32, i32} %pair, 1
  %reached = load i32, ptr @reached
  %sum = add i32 %seven, %total
  %all = add i32 %sum, %reached
  %wrong = icmp ne i32 %all, 14400007
  %status = zext i1 %wrong to i32
  ret i32 %status
}
