; With no vector register left, a move between slots borrows one, and saves it as the widest class.
; targets: aarch64
; subzero: --reg-use v0 --reg-exclude v0 --reg-reserve

define [2 x { float, i32 }] @zeros() {
entry:
  br label %next
next:
  %all = phi [2 x { float, i32 }] [ zeroinitializer, %entry ]
  ret [2 x { float, i32 }] %all
}

define i32 @main() {
  %all = call [2 x { float, i32 }] @zeros()
  %last = extractvalue [2 x { float, i32 }] %all, 1, 0
  %bits = bitcast float %last to i32
  ret i32 %bits
}
