; One of nearly every construct, in the syntax that LLVM 19 to 22 share.
source_filename = "everything.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"
module asm ".globl marker"

%outer = type { i8, %inner, [3 x i16] }
%inner = type <{ i8, i64 }>
%hidden = type opaque
$group = comdat any

@0 = private unnamed_addr constant [3 x i8] c"a\0A\00"
@record = global %outer { i8 1, %inner <{ i8 2, i64 -3 }>, [3 x i16] [i16 4, i16 0, i16 0] }, align 8
@floats = constant { half, float, double, x86_fp80, fp128 } { half 1.5, float 0x7FF4000000000000, double -2.5e3, x86_fp80 0xK3FFFC000000000000001, fp128 0xL00000000000000013FFF000000000000 }
@wide = global i100 -2, section "numbers"
@bits = global <4 x i1> <i1 true, i1 false, i1 true, i1 true>
@inside = global ptr getelementptr (%outer, ptr @record, i64 1, i32 2, i64 1)
@distance = global i32 trunc (i64 sub (i64 ptrtoint (ptr @0 to i64), i64 ptrtoint (ptr @distance to i64)) to i32)
@targets = internal constant [2 x ptr] [ptr blockaddress(@control, %right), ptr blockaddress(@control, %left)]
@local = thread_local(initialexec) global [2 x i32] zeroinitializer
@"odd name" = linkonce_odr hidden global i8 0, comdat($group)
@maybe = extern_weak global %hidden
@first = alias i8, getelementptr (i8, ptr @second, i64 1)
@second = weak alias i8, getelementptr (i8, ptr @record, i64 2)
@chosen = ifunc void (), ptr @choose
@llvm.used = appending global [1 x ptr] [ptr @wide], section "llvm.metadata"
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 101, ptr @choose, ptr null }]

declare signext i8 @narrow(i16 zeroext, ...) cold
declare i32 @personality(...)
declare void @llvm.memcpy.p0.p0.i32(ptr, ptr, i32, i1)
declare { i32, i1 } @llvm.sadd.with.overflow.i32(i32, i32)
declare void @llvm.assume(i1)
declare float @llvm.vector.reduce.fadd.v2f32(float, <2 x float>)

define available_externally i32 @elsewhere() {
  ret i32 1
}

define internal ptr @choose() #0 {
  ret ptr @elsewhere
}

define i64 @control(i32 %key, ptr %to) !dbg !4 {
entry:
  switch i32 %key, label %loop [ i32 -1, label %left
                                 i32 7, label %jump ], !prof !7
jump:
  indirectbr ptr %to, [label %left, label %right]
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add nuw nsw i64 %i, 1, !dbg !5
  %more = icmp slt i64 %next, ptrtoint (ptr @record to i64), !dbg !5
  br i1 %more, label %loop, label %right, !dbg !6
left:
  unreachable
right:
  ret i64 add (i64 ptrtoint (ptr blockaddress(@control, %left) to i64), i64 3)
}

define fastcc <2 x float> @values(ptr byval(%outer) align 16 %p, i32 %n, <2 x float> %v) {
  %slot = alloca [5 x i8], align 4
  %dynamic = alloca i32, i32 %n
  %element = getelementptr inbounds %outer, ptr %p, i32 %n, i32 2, i64 1
  %lanes = getelementptr i32, ptr %dynamic, <2 x i32> <i32 1, i32 2>
  %loaded = load volatile { i8, { i16, i32 } }, ptr %element, align 2
  %member = extractvalue { i8, { i16, i32 } } %loaded, 1, 1
  %whole = insertvalue { i8, { i16, i32 } } %loaded, i32 %n, 1, 1
  store atomic i32 %member, ptr getelementptr (i32, ptr @local, i64 1) release, align 4
  %old = atomicrmw umax ptr %slot, i32 %n syncscope("singlethread") acq_rel, align 4
  %swap = cmpxchg weak ptr %slot, i32 %old, i32 0 release acquire, align 4
  fence seq_cst
  %sum = call { i32, i1 } @llvm.sadd.with.overflow.i32(i32 %n, i32 1)
  call void @llvm.assume(i1 true) [ "align"(ptr %p, i64 16) ]
  call void @llvm.memcpy.p0.p0.i32(ptr align 4 %slot, ptr align 2 %p, i32 5, i1 false)
  %total = call reassoc float @llvm.vector.reduce.fadd.v2f32(float 0.0, <2 x float> %v)
  %rest = frem fast float %total, 2.0
  %less = fcmp nnan ult float %rest, %total
  %filled = insertelement <2 x float> poison, float %rest, i32 0
  %mixed = shufflevector <2 x float> %filled, <2 x float> %v, <2 x i32> <i32 3, i32 poison>
  %picked = select i1 %less, <2 x float> %mixed, <2 x float> <float 1.0, float 1.0>
  %frozen = freeze <2 x float> %picked
  ret <2 x float> %frozen
}

define void @calls() personality ptr @personality {
  %1 = invoke i8 (i16, ...) @narrow(i16 3, double 1.0) to label %2 unwind label %4
2:
  callbr void asm sideeffect "", "r,!i"(i8 %1) to label %3 [label %3]
3:
  ret void
4:
  %5 = landingpad { ptr, i32 } cleanup catch ptr @record filter [1 x ptr] [ptr @wide]
  resume { ptr, i32 } %5
}

define void @passing(ptr sret(i64) %a, i32 inreg %b, ptr nest %c, [2 x i64] alignstack(16) %d) minsize noredzone ssp {
  musttail call void @passing(ptr sret(i64) %a, i32 inreg %b, ptr nest %c, [2 x i64] alignstack(16) %d) returns_twice
  ret void
}

define void @bare() naked optsize sspreq uwtable alignstack(16) {
  unreachable
}

attributes #0 = { nounwind sspstrong "frame-pointer"="all" "target-cpu"="x86-64" }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "everything.c", directory: "/src")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !{i32 7, !"PIE Level", i32 2}
!4 = distinct !DISubprogram(name: "control", file: !1, line: 9, type: !DISubroutineType(types: !{}), scopeLine: 10, spFlags: DISPFlagDefinition, unit: !0)
!5 = !DILocation(line: 11, column: 3, scope: !4)
!6 = !DILocation(line: 2, scope: !DILexicalBlockFile(scope: !4, file: !8, discriminator: 0))
!7 = !{!"branch_weights", i32 5, i32 0, i32 90}
!8 = !DIFile(filename: "part.h", directory: "/src")
