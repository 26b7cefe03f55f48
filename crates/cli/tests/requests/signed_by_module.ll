; Flags that are 1 apply to the functions without attributes of their own.
; honours: sign-return-address sign-return-address-all sign-return-address-with-bkey sign-return-address-key
; honours: branch-target-enforcement guarded-control-stack
; targets: aarch64
; * has: \300\004\000\000\000\007

; leaf has: .cfi_b_key_frame bti c pacibsp
; leaf has: autibsp
define i32 @leaf() {
  ret i32 0
}

; exempt lacks: pac
; exempt lacks: bti
define i32 @exempt() "sign-return-address"="none" "branch-target-enforcement"="false" {
  %r = call i32 @leaf()
  ret i32 %r
}

; main has: paciasp
define i32 @main() "sign-return-address"="non-leaf" "sign-return-address-key"="a_key" {
  %r = call i32 @exempt()
  ret i32 %r
}

!llvm.module.flags = !{!0, !1, !2, !3, !4}
!0 = !{i32 8, !"sign-return-address", i32 1}
!1 = !{i32 8, !"sign-return-address-all", i32 1}
!2 = !{i32 8, !"sign-return-address-with-bkey", i32 1}
!3 = !{i32 8, !"branch-target-enforcement", i32 1}
!4 = !{i32 8, !"guarded-control-stack", i32 1}
