; honours: associated absolute_symbol exclude llvm.dependent-libraries llvm.commandline llvm.module.flags
; honours: PIE_Level Code_Model
; targets: x86-64
; link: -B/usr/lib/llvm-22/bin -fuse-ld=lld -Wl,--gc-sections -Wl,-z,start-stop-gc -Wl,--defsym=answer=42
; * has: .section left_out,"e"
; * has: .section .deplibs,"MS",@0x6fff4c04,1 .ascii "m\000"
; * has: .section .GCC.command.line,"MS",@progbits,1 .ascii "cc -O2\000"
; main has: @tpoff

@described = global i32 0
@description = internal global i64 42, section "descriptions", !associated !{ptr @described}
@__start_descriptions = external hidden global i64
@answer = external dso_local global i8, !absolute_symbol !{i64 0, i64 256}
@offload = private constant i8 1, section "left_out", !exclude !{}
@own = thread_local global i32 0

define i32 @main() {
  store volatile i32 1, ptr @described
  store volatile i32 1, ptr @own
  %kept = load i64, ptr @__start_descriptions
  %wrong = icmp ne i64 %kept, ptrtoint (ptr @answer to i64)
  %code = zext i1 %wrong to i32
  ret i32 %code
}

!llvm.dependent-libraries = !{!0}
!llvm.commandline = !{!1}
!llvm.module.flags = !{!2, !3}
!0 = !{!"m"}
!1 = !{!"cc -O2"}
!2 = !{i32 7, !"PIE Level", i32 2}
!3 = !{i32 1, !"Code Model", i32 1}
