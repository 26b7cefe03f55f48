; honours: alignstack stackrealign frame-pointer noredzone naked probe-stack stack-probe-size nounwind uwtable
; honours: no-jump-tables disable-tail-calls cold optsize minsize target-cpu target-features
; targets: x86-64

define i64 @stack_at_call() naked nounwind {
  call void asm sideeffect "lea 8(%rsp), %rax; ret", ""()
  unreachable
}

; aligned has: andq $-64, %rsp
define i64 @aligned() alignstack(64) {
  %r = call i64 @stack_at_call()
  ret i64 %r
}

; realigned has: andq $-16, %rsp
define void @realigned() "stackrealign" {
  ret void
}

; chained has: movq %rsp, %rbp
define void @chained() "frame-pointer"="all" {
  ret void
}

; unchained lacks: %rbp
define void @unchained(ptr %p) "frame-pointer"="reserved" {
  %values = load volatile [14 x i64], ptr %p
  call void asm sideeffect "", "~{memory}"()
  store volatile [14 x i64] %values, ptr %p
  ret void
}

; above_stack lacks: -
define void @above_stack() noredzone {
  %slot = alloca [4 x i64]
  store volatile i64 1, ptr %slot
  ret void
}

; probed has: subq $4096, %rsp
define void @probed() "probe-stack"="inline-asm" "stack-probe-size"="4096" {
  %slot = alloca [10000 x i8]
  store volatile i8 1, ptr %slot
  ret void
}

; tableless lacks: .cfi
define void @tableless() nounwind {
  ret void
}

; tabled has: .cfi_startproc
define void @tabled() nounwind uwtable {
  ret void
}

; compares lacks: jmp *
; compares has: call chained
define void @compares(i32 %x) "no-jump-tables"="true" "disable-tail-calls"="true" {
  switch i32 %x, label %d [i32 0, label %a i32 1, label %b i32 2, label %c i32 3, label %e i32 4, label %f]
a:
  tail call void @chained()
  ret void
b:
  tail call void @probed()
  ret void
c:
  tail call void @tabled()
  ret void
e:
  tail call void @tableless()
  ret void
f:
  tail call void @realigned()
  ret void
d:
  ret void
}

; * has: .size compares, .-compares .globl rare
; * has: .size rare, .-rare .globl small
; * has: .size small, .-small .globl smallest
define void @rare() cold {
  ret void
}
define void @small() optsize {
  ret void
}
define void @smallest() minsize {
  ret void
}

; by_name has: popcnt
define i32 @by_name(i32 %x) "target-cpu"="x86-64-v2" {
  %r = call i32 @llvm.ctpop.i32(i32 %x)
  ret i32 %r
}

; by_feature has: popcnt
define i32 @by_feature(i32 %x) "target-features"="+popcnt" {
  %r = call i32 @llvm.ctpop.i32(i32 %x)
  ret i32 %r
}

define i32 @main() {
  call void @compares(i32 1)
  call void @above_stack()
  %stack = call i64 @aligned()
  %low = trunc i64 %stack to i6
  %r = zext i6 %low to i32
  ret i32 %r
}
