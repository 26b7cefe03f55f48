; With early copies, each predecessor copies its value, and the block copies the phi.
; targets: x86-64
; subzero: --phi-edge-split=false

define i32 @choose(i1 %c, i32 %a, i32 %b) {
entry:
  br i1 %c, label %then, label %join
then:
  br label %join
join:
  %r = phi i32 [ %a, %entry ], [ %b, %then ]
  ret i32 %r
}
