; One module for each row of docs/support.md, under that row's words. One that is supported exits with 0.

;; Integers of any width
define i300 @f(i300 %a, i24 %b) {
  %wide = zext i24 %b to i300
  %r = udiv i300 %a, %wide
  ret i300 %r
}
define i32 @main() {
  %r = call i300 @f(i300 1180591620717411303424, i24 1024)
  %wrong = icmp ne i300 %r, 1152921504606846976
  %code = zext i1 %wrong to i32
  ret i32 %code
}

;; Structs and arrays as values
define { i1, [3 x float] } @f(i1 %c, { i1, [3 x float] } %a) {
  %r = select i1 %c, { i1, [3 x float] } %a, { i1, [3 x float] } zeroinitializer
  ret { i1, [3 x float] } %r
}
define i32 @main() {
  %r = call { i1, [3 x float] } @f(i1 true, { i1, [3 x float] } { i1 true, [3 x float] [float 1.0, float 2.0, float 3.0] })
  %last = extractvalue { i1, [3 x float] } %r, 1, 2
  %wrong = fcmp une float %last, 3.0
  %code = zext i1 %wrong to i32
  ret i32 %code
}

;; Vectors of any fixed shape, with masks and reductions
define i64 @f(<7 x i64> %a, <7 x i1> %mask, ptr %p) {
  %r = call <7 x i64> @llvm.masked.load.v7i64.p0(ptr %p, <7 x i1> %mask, <7 x i64> %a)
  %sum = call i64 @llvm.vector.reduce.add.v7i64(<7 x i64> %r)
  ret i64 %sum
}
@memory = global [8 x i64] [i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8]
define i32 @main() {
  %r = call i64 @f(<7 x i64> splat (i64 10), <7 x i1> <i1 1, i1 0, i1 0, i1 0, i1 0, i1 0, i1 1>, ptr @memory)
  %wrong = icmp ne i64 %r, 58
  %code = zext i1 %wrong to i32
  ret i32 %code
}

;; `half` and `bfloat`
define float @f(half %a, bfloat %b) {
  %x = fpext half %a to float
  %y = fpext bfloat %b to float
  %r = fadd float %x, %y
  ret float %r
}
define i32 @main() {
  %r = call float @f(half 1.5, bfloat 2.0)
  %wrong = fcmp une float %r, 3.5
  %code = zext i1 %wrong to i32
  ret i32 %code
}

;; `fp128`
define double @f(double %a) {
  %x = fpext double %a to fp128
  %square = fmul fp128 %x, %x
  %r = fptrunc fp128 %square to double
  ret double %r
}
define i32 @main() {
  %r = call double @f(double 1.5)
  %wrong = fcmp une double %r, 2.25
  %code = zext i1 %wrong to i32
  ret i32 %code
}

;; `x86_fp80`
define x86_fp80 @f(x86_fp80 %a) {
  %r = fmul x86_fp80 %a, %a
  ret x86_fp80 %r
}
define i32 @main() {
  %r = call x86_fp80 @f(x86_fp80 0xK4000C000000000000000)
  %wrong = fcmp une x86_fp80 %r, 0xK40029000000000000000
  %code = zext i1 %wrong to i32
  ret i32 %code
}

;; Variadic functions, `byval`, `sret` and `fastcc`
define fastcc void @g(ptr sret([64 x i8]) %to, ptr byval([64 x i8]) %from) {
  %byte = load i8, ptr %from
  store i8 %byte, ptr %to
  store i8 0, ptr %from
  ret void
}
define i8 @f(ptr %p, ...) {
  %list = alloca [4 x ptr]
  %result = alloca [64 x i8]
  call void @llvm.va_start.p0(ptr %list)
  call fastcc void @g(ptr sret([64 x i8]) %result, ptr byval([64 x i8]) %p)
  %copied = load i8, ptr %result
  %kept = load i8, ptr %p
  %r = add i8 %copied, %kept
  ret i8 %r
}
define i32 @main() {
  %bytes = alloca [64 x i8]
  store i8 21, ptr %bytes
  %r = call i8 (ptr, ...) @f(ptr %bytes, i32 1, double 2.0)
  %wrong = icmp ne i8 %r, 42
  %code = zext i1 %wrong to i32
  ret i32 %code
}

;; Dynamic and over-aligned `alloca`
define i32 @f(i32 %n) {
  %fixed = alloca i8, align 4096
  %dynamic = alloca i8, i32 %n, align 64
  %a = ptrtoint ptr %fixed to i12
  %b = ptrtoint ptr %dynamic to i6
  %wide = zext i6 %b to i12
  %low = or i12 %a, %wide
  %r = zext i12 %low to i32
  ret i32 %r
}
define i32 @main() {
  %r = call i32 @f(i32 100)
  %wrong = icmp ne i32 %r, 0
  %code = zext i1 %wrong to i32
  ret i32 %code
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
define i32 @main() {
  %slot = alloca ptr
  call void @f(ptr %slot)
  %stored = load ptr, ptr %slot
  %wrong = icmp eq ptr %stored, null
  %code = zext i1 %wrong to i32
  ret i32 %code
}

;; Exceptions with landing pads
@_ZTIi = external constant ptr
declare ptr @__cxa_allocate_exception(ptr)
declare void @__cxa_throw(ptr, ptr, ptr)
declare i32 @__gxx_personality_v0(...)
define i32 @main() personality ptr @__gxx_personality_v0 {
  %thrown = call ptr @__cxa_allocate_exception(ptr inttoptr (i32 4 to ptr))
  invoke void @__cxa_throw(ptr %thrown, ptr @_ZTIi, ptr null) to label %done unwind label %pad
pad:
  %exception = landingpad { ptr, i32 } catch ptr @_ZTIi
  ret i32 0
done:
  ret i32 1
}

;; `musttail`
define i32 @g(i64 %a, i64, i64, i64, i64, i64, i64, i64, i64 %i) {
  %difference = sub i64 %a, %i
  %r = trunc i64 %difference to i32
  ret i32 %r
}
define i32 @f(i64 %a, i64 %b, i64, i64, i64, i64, i64, i64, i64 %i) {
  %r = musttail call i32 @g(i64 %i, i64 %b, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 %a)
  ret i32 %r
}
define i32 @main() {
  %r = call i32 @f(i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9)
  %wrong = icmp ne i32 %r, 8
  %code = zext i1 %wrong to i32
  ret i32 %code
}

;; [Statepoints, patchpoints and stack maps](stack-maps.md)
declare void @llvm.experimental.stackmap(i64, i32, ...)
define i32 @main(i32 %count) {
  call void (i64, i32, ...) @llvm.experimental.stackmap(i64 1, i32 8, i32 %count)
  ret i32 0
}

;; `__builtin_setjmp` and `__builtin_longjmp`
@buffer = global [5 x ptr] zeroinitializer
define void @f() {
  call void @llvm.eh.sjlj.longjmp(ptr @buffer)
  unreachable
}
define i32 @main() {
  %frame = call ptr @llvm.frameaddress.p0(i32 0)
  store ptr %frame, ptr @buffer
  %stack = call ptr @llvm.stacksave.p0()
  store ptr %stack, ptr getelementptr (ptr, ptr @buffer, i32 2)
  %again = call i32 @llvm.eh.sjlj.setjmp(ptr @buffer)
  %is_first = icmp eq i32 %again, 0
  br i1 %is_first, label %first, label %second
first:
  call void @f()
  ret i32 1
second:
  ret i32 0
}

;; Atomics of 8 to 128 bits
define i128 @f(ptr %p) {
  %byte = atomicrmw max ptr %p, i8 1 seq_cst
  %r = atomicrmw add ptr %p, i128 1 acquire
  ret i128 %r
}
@cell = global i128 0, align 16
define i32 @main() {
  %r = call i128 @f(ptr @cell)
  %wrong = icmp ne i128 %r, 1
  %code = zext i1 %wrong to i32
  ret i32 %code
}

;; Thread-local variables, in all four models
@general = thread_local global i32 0
@local = internal thread_local(localdynamic) global i32 0
@initial = thread_local(initialexec) global i32 0
@exec = thread_local(localexec) global i32 0
define void @f() {
  store i32 1, ptr @general
  store i32 1, ptr @local
  store i32 1, ptr @initial
  store i32 1, ptr @exec
  ret void
}
define i32 @main() {
  call void @f()
  %a = load i32, ptr @general
  %b = load i32, ptr @local
  %c = load i32, ptr @initial
  %d = load i32, ptr @exec
  %ab = and i32 %a, %b
  %cd = and i32 %c, %d
  %all = and i32 %ab, %cd
  %wrong = icmp ne i32 %all, 1
  %code = zext i1 %wrong to i32
  ret i32 %code
}

;; Comdats, aliases, sections and constructors
$f = comdat any
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 101, ptr @f, ptr null }]
@alias = weak alias i32 (), ptr @f
@calls = global i32 0
define linkonce_odr i32 @f() section ".text.own" comdat {
  %before = atomicrmw add ptr @calls, i32 1 monotonic
  ret i32 %before
}
define i32 @main() {
  %r = call i32 @alias()
  %wrong = icmp ne i32 %r, 1
  %code = zext i1 %wrong to i32
  ret i32 %code
}

;; Indirect functions (ifuncs)
@chosen = ifunc i32 (), ptr @resolve
define internal i32 @seven() {
  ret i32 7
}
define ptr @resolve() {
  ret ptr @seven
}
define i32 @main() {
  %r = call i32 @chosen()
  %wrong = icmp ne i32 %r, 7
  %code = zext i1 %wrong to i32
  ret i32 %code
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
define i32 @main() {
  %r = call i32 @f(i32 7)
  %wrong = icmp ne i32 %r, 7
  %code = zext i1 %wrong to i32
  ret i32 %code
}

;; Stack protectors
define void @g(ptr %p) {
  store i8 7, ptr %p
  ret void
}
define i8 @f() sspstrong {
  %buffer = alloca [16 x i8]
  call void @g(ptr %buffer)
  %r = load i8, ptr %buffer
  ret i8 %r
}
define i32 @main() {
  %r = call i8 @f()
  %wrong = icmp ne i8 %r, 7
  %code = zext i1 %wrong to i32
  ret i32 %code
}

;; Inline stack probes
define void @g(ptr %p) {
  store i8 7, ptr %p
  ret void
}
define i8 @f() "probe-stack"="inline-asm" {
  %buffer = alloca [100000 x i8]
  call void @g(ptr %buffer)
  %r = load i8, ptr %buffer
  ret i8 %r
}
define i32 @main() {
  %r = call i8 @f()
  %wrong = icmp ne i8 %r, 7
  %code = zext i1 %wrong to i32
  ret i32 %code
}

;; Marked branch targets (`cf-protection`, BTI)
define i32 @main() "branch-target-enforcement" {
  ret i32 0
}

;; `nest` arguments
define ptr @f(ptr nest %chain) {
  ret ptr %chain
}
define i32 @main() {
  %r = call ptr @f(ptr nest @main)
  %wrong = icmp ne ptr %r, @main
  %code = zext i1 %wrong to i32
  ret i32 %code
}

;; Trampolines
define ptr @f(ptr nest %chain) {
  ret ptr %chain
}
define i32 @main() {
  %room = alloca [32 x i8], align 8
  call void @llvm.init.trampoline(ptr %room, ptr @f, ptr @main)
  %callee = call ptr @llvm.adjust.trampoline(ptr %room)
  %r = call ptr %callee()
  %wrong = icmp ne ptr %r, @main
  %code = zext i1 %wrong to i32
  ret i32 %code
}

;; Address spaces with pointers of the usual size
@cell = addrspace(1) global i32 0
define i32 @main() {
  %r = load i32, ptr addrspace(10) addrspacecast (ptr addrspace(1) @cell to ptr addrspace(10))
  ret i32 %r
}

;; Other calling conventions, such as `x86_regcallcc`
define x86_regcallcc void @f() {
  ret void
}

;; Constrained floating point
define double @f(double %a) strictfp {
  %r = call double @llvm.experimental.constrained.fadd.f64(double %a, double %a, metadata !"round.dynamic", metadata !"fpexcept.strict")
  ret double %r
}
define i32 @main() {
  call void @llvm.set.rounding(i32 2)
  %r = call double @f(double 1.0)
  %mode = call i32 @llvm.get.rounding()
  %whole = fptosi double %r to i32
  %code = sub i32 %whole, %mode
  ret i32 %code
}

;; Scalable vectors
define void @f(<vscale x 4 x i32> %a) {
  ret void
}

;; `ppc_fp128`
define void @f(ppc_fp128 %a) {
  ret void
}

;; Address spaces with pointers of another size
target datalayout = "p:WORD:WORD-p270:16:16"
define i32 @f(ptr addrspace(270) %p) {
  %r = load i32, ptr addrspace(270) %p
  ret i32 %r
}

;; Garbage collectors that need more than statepoints
define void @f() gc "shadow-stack" {
  ret void
}

;; Prefix and prologue data
define i32 @main() prefix i32 7 {
  %prefix = load i32, ptr getelementptr (i32, ptr @main, i32 -1)
  %code = sub i32 %prefix, 7
  ret i32 %code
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
