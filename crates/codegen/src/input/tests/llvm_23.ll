; What is new in LLVM 23. After a change:
;   clang-23 -Xclang -disable-llvm-passes -emit-llvm -c llvm_23.ll
source_filename = "llvm_23.ll"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

module asm(target_features: "+avx")
    "nop"
    "ret"

@byte = global b8 5
@wide = global b128 -5
@bytes = global [2 x b16] [b16 1, b16 2]
@lanes = global <2 x b32> splat (b32 7)
@floats = global [6 x float] [float 0.1, float +inf, float -qnan, float +snan(0x1), float 0x1.8p3, float f0x3F800001]
@long = global { x86_fp80, fp128, x86_fp80 } { x86_fp80 0.1, fp128 0.1, x86_fp80 +nan(0x5) }

define b64 @casts(ptr dead_on_return(8) %p, i32 %i) denormal_fpenv(preservesign) nooutline flatten noipa prefalign(32) {
  %bits = load b64, ptr %p, align 8
  %pointer = bitcast b64 %bits to ptr
  %float = uitofp nneg i32 %i to float
  store float %float, ptr %pointer, align 4
  %r = bitcast ptr %p to b64
  ret b64 %r
}

define void @atomics(ptr %p, float %x, <2 x i32> %lanes) {
  %a = atomicrmw fmaximumnum ptr %p, float %x seq_cst, align 4
  %b = atomicrmw fminimumnum ptr %p, float %x seq_cst, align 4
  %c = atomicrmw volatile elementwise add ptr %p, <2 x i32> %lanes monotonic, align 8
  ret void
}
