; The rounding mode is set and read inline, and the whole environment through libm.
; link: -lm

declare i32 @fegetround()

; The current mode, as FLT_ROUNDS numbers it, by how 1.5 and -1.5 units in the last place are rounded.
define internal i32 @observed() noinline strictfp {
  %above = call float @llvm.experimental.constrained.fadd.f32(float 0x4160000000000000, float 1.5, metadata !"round.dynamic", metadata !"fpexcept.strict")
  %below = call float @llvm.experimental.constrained.fsub.f32(float 0xC160000000000000, float 1.5, metadata !"round.dynamic", metadata !"fpexcept.ignore")
  %grew = call i1 @llvm.experimental.constrained.fcmps.f32(float %above, float 0x4160000040000000, metadata !"oeq", metadata !"fpexcept.strict")
  %fell = call i1 @llvm.experimental.constrained.fcmp.f32(float %below, float 0xC160000040000000, metadata !"ueq", metadata !"fpexcept.strict")
  %if.grew = select i1 %fell, i32 1, i32 2
  %if.not = select i1 %fell, i32 3, i32 0
  %mode = select i1 %grew, i32 %if.grew, i32 %if.not
  ret i32 %mode
}

define internal void @expect(i32 %mode) noinline strictfp {
  %read = call i32 @llvm.get.rounding()
  %seen = call i32 @observed()
  %read.right = icmp eq i32 %read, %mode
  %seen.right = icmp eq i32 %seen, %mode
  %right = and i1 %read.right, %seen.right
  br i1 %right, label %done, label %wrong
wrong:
  call void @llvm.trap()
  unreachable
done:
  ret void
}

define i32 @main() strictfp {
entry:
  br label %each
each:
  %mode = phi i32 [ 0, %entry ], [ %next, %each ]
  call void @llvm.set.rounding(i32 %mode)
  call void @expect(i32 %mode)
  %next = add i32 %mode, 1
  %more = icmp ult i32 %next, 4
  br i1 %more, label %each, label %states
states:
  %environment = call i256 @llvm.get.fpenv.i256()
  call void @llvm.reset.fpenv()
  call void @expect(i32 1)
  call void @llvm.set.fpenv.i256(i256 %environment)
  call void @expect(i32 3)
  call void @llvm.set.rounding(i32 2)
  %modes = call i64 @llvm.get.fpmode.i64()
  call void @llvm.reset.fpmode()
  call void @expect(i32 1)
  call void @llvm.set.fpmode.i64(i64 %modes)
  call void @expect(i32 2)
  call void @llvm.set.rounding(i32 1)
  %nearest = call i32 @fegetround()
  ret i32 %nearest
}
