; honours: alwaysinline inlinehint noinline SemanticInterposition
; subzero: --optimizer

; It is defined nowhere else, so the program links only if both recipes inline it.
define available_externally dso_local i32 @only_here(i32 %x) alwaysinline {
  %r = call i32 @hinted(i32 %x)
  ret i32 %r
}

define internal i32 @hinted(i32 %x) inlinehint {
  %r = add i32 %x, 1
  ret i32 %r
}

define internal i32 @kept() noinline {
  ret i32 2
}

define dso_local i32 @caller() {
  %r = call i32 @interposable()
  ret i32 %r
}

define i32 @interposable() {
  ret i32 3
}

; main lacks: only_here
; main has: kept
; caller has: interposable
define i32 @main() {
  %a = call i32 @kept()
  %b = call i32 @only_here(i32 %a)
  %c = call i32 @caller()
  %r = sub i32 %b, %c
  ret i32 %r
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"SemanticInterposition", i32 1}
