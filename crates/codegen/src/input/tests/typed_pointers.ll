; What LLVM 14 has and later versions lack.
source_filename = "typed_pointers.c"
target datalayout = "e-m:e-i64:64-f80:128-n8:16:32:64-S128"

%node = type { %list*, void (%list)*, { %list }* }
%list = type { %node, i32 }

@head = global %node zeroinitializer
@bytes = global i8* bitcast (i32* getelementptr (%list, %list* bitcast (%node* @head to %list*), i64 0, i32 1) to i8*)
@weak = extern_weak global i32

declare void @llvm.lifetime.start.p0i8(i64, i8*)
declare <2 x i32> @llvm.masked.load.v2i32.p0v2i32(<2 x i32>*, i32, <2 x i1>, <2 x i32>)

define i32 @old(%list* %list, <2 x i1> %mask, i32 (i32)* (i8)* %get) {
  %raw = bitcast %list* %list to i8*
  call void @llvm.lifetime.start.p0i8(i64 4, i8* %raw)
  %vector = bitcast i8* %raw to <2 x i32>*
  %lanes = call <2 x i32> @llvm.masked.load.v2i32.p0v2i32(<2 x i32>* %vector, i32 4, <2 x i1> %mask, <2 x i32> undef)
  %callee = call i32 (i32)* %get(i8 1)
  %result = call i32 %callee(i32 select (i1 icmp eq (i32* @weak, i32* null), i32 1, i32 udiv (i32 9, i32 ptrtoint (i32* @weak to i32))))
  ret i32 %result
}
