; One module for each row of docs/support.md, under that row's words.

;; Integers of any width
define i300 @f(i300 %a, i24 %b) {
  %wide = zext i24 %b to i300
  %r = udiv i300 %a, %wide
  ret i300 %r
}

;; Structs and arrays as values
define { i1, [3 x float] } @f(i1 %c, { i1, [3 x float] } %a) {
  %r = select i1 %c, { i1, [3 x float] } %a, { i1, [3 x float] } zeroinitializer
  ret { i1, [3 x float] } %r
}

;; Vectors of any fixed shape, with masks and reductions
define i64 @f(<7 x i64> %a, <7 x i1> %mask, ptr %p) {
  %r = call <7 x i64> @llvm.masked.load.v7i64.p0(ptr %p, <7 x i1> %mask, <7 x i64> %a)
  %sum = call i64 @llvm.vector.reduce.add.v7i64(<7 x i64> %r)
  ret i64 %sum
}

;; `half`, `bfloat` and `fp128`
define fp128 @f(half %a, bfloat %b) {
  %x = fpext half %a to fp128
  %y = fpext bfloat %b to fp128
  %r = fadd fp128 %x, %y
  ret fp128 %r
}

;; `x86_fp80`
define x86_fp80 @f(x86_fp80 %a) {
  %r = fmul x86_fp80 %a, %a
  ret x86_fp80 %r
}

;; Variadic functions, `byval`, `sret` and `fastcc`
declare fastcc void @g(ptr sret([64 x i8]), ptr byval([64 x i8]))
define void @f(ptr %p, ...) {
  call void @llvm.va_start.p0(ptr %p)
  call fastcc void @g(ptr sret([64 x i8]) %p, ptr byval([64 x i8]) %p)
  ret void
}

;; Dynamic and over-aligned `alloca`
declare void @g(ptr, ptr)
define void @f(i32 %n) {
  %fixed = alloca i8, align 4096
  %dynamic = alloca i8, i32 %n, align 64
  call void @g(ptr %fixed, ptr %dynamic)
  ret void
}

;; Computed goto
define void @f(ptr %slot) {
entry:
  store ptr blockaddress(@f, %there), ptr %slot
  %to = load volatile ptr, ptr %slot
  indirectbr ptr %to, [label %there]
there:
  ret void
}

;; Exceptions with landing pads
declare void @g()
declare i32 @__gxx_personality_v0(...)
define void @f() personality ptr @__gxx_personality_v0 {
  invoke void @g() to label %done unwind label %pad
pad:
  %exception = landingpad { ptr, i32 } cleanup filter [0 x ptr] zeroinitializer
  resume { ptr, i32 } %exception
done:
  ret void
}

;; `musttail`
declare i32 @g(i64, i64, i64, i64, i64, i64, i64, i64, i64)
define i32 @f(i64 %a, i64 %b, i64, i64, i64, i64, i64, i64, i64 %i) {
  %r = musttail call i32 @g(i64 %i, i64 %b, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 %a)
  ret i32 %r
}

;; `__builtin_setjmp` and `__builtin_longjmp`
define i32 @f(ptr %buffer, ptr %other) {
  %r = call i32 @llvm.eh.sjlj.setjmp(ptr %buffer)
  call void @llvm.eh.sjlj.longjmp(ptr %other)
  ret i32 %r
}

;; Atomics of 8 to 128 bits
define i128 @f(ptr %p) {
  %byte = atomicrmw max ptr %p, i8 1 seq_cst
  %r = atomicrmw add ptr %p, i128 1 acquire
  ret i128 %r
}

;; Thread-local variables, in all four models
@general = thread_local global i32 0
@local = internal thread_local(localdynamic) global i32 0
@initial = external thread_local(initialexec) global i32
@exec = thread_local(localexec) global i32 0
define void @f() {
  store i32 1, ptr @general
  store i32 1, ptr @local
  store i32 1, ptr @initial
  store i32 1, ptr @exec
  ret void
}

;; Comdats, aliases, sections and constructors
$f = comdat any
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 101, ptr @f, ptr null }]
@alias = weak alias ptr (), ptr @f
define linkonce_odr ptr @f() section ".text.own" comdat {
  ret ptr @f
}

;; Indirect functions (ifuncs)
@chosen = ifunc ptr (), ptr @f
define ptr @f() {
  ret ptr @f
}

;; Inline assembly, `asm goto` and module-level assembly
module asm "own_label: nop"
define i32 @f(i32 %a) {
  %r = callbr i32 asm "nop", "=r,0,!i"(i32 %a) to label %on [label %off]
on:
  ret i32 %r
off:
  ret i32 0
}

;; Stack protectors
declare void @g(ptr)
define void @f() sspstrong {
  %buffer = alloca [16 x i8]
  call void @g(ptr %buffer)
  ret void
}

;; Inline stack probes
declare void @g(ptr)
define void @f() "probe-stack"="inline-asm" {
  %buffer = alloca [100000 x i8]
  call void @g(ptr %buffer)
  ret void
}

;; Marked branch targets (`cf-protection`, BTI)
define void @f() "branch-target-enforcement" {
  ret void
}

;; `nest` arguments
define ptr @f(ptr nest %chain) {
  ret ptr %chain
}

;; `musttail` that forwards variadic arguments
declare void @g(ptr, ...)
define void @f(ptr %p, ...) {
  musttail call void (ptr, ...) @g(ptr %p, ...)
  ret void
}

;; Other calling conventions, such as `preserve_mostcc`
define preserve_mostcc void @f() {
  ret void
}

;; Constrained floating point
define double @f(double %a) strictfp {
  %r = call double @llvm.experimental.constrained.fadd.f64(double %a, double %a, metadata !"round.dynamic", metadata !"fpexcept.strict")
  ret double %r
}

;; Scalable vectors
define void @f(<vscale x 4 x i32> %a) {
  ret void
}

;; `ppc_fp128`
define void @f(ppc_fp128 %a) {
  ret void
}

;; Address spaces other than 0
define i32 @f(ptr addrspace(256) %p) {
  %r = load i32, ptr addrspace(256) %p
  ret i32 %r
}

;; Garbage collectors
define void @f() gc "shadow-stack" {
  ret void
}

;; Prefix and prologue data
define void @f() prefix i32 1 {
  ret void
}

;; Exceptions with funclets
declare void @g()
declare i32 @__CxxFrameHandler3(...)
define void @f() personality ptr @__CxxFrameHandler3 {
  invoke void @g() to label %done unwind label %pad
pad:
  %token = cleanuppad within none []
  cleanupret from %token unwind to caller
done:
  ret void
}

;; Coroutines and other intrinsics that LLVM's optimizer removes
define i1 @f(ptr %handle) {
  %r = call i1 @llvm.coro.done(ptr %handle)
  ret i1 %r
}
