; An update that the target lacks is a loop around a compare-and-exchange.
; targets: x86-64

define i32 @nand(ptr %p, i32 %a) {
  %old = atomicrmw nand ptr %p, i32 %a seq_cst
  ret i32 %old
}
