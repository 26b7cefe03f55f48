; Of two computed jumps one stays, and the other compares addresses.
; targets: x86-64

@labels = constant [2 x ptr] [ptr blockaddress(@run, %again), ptr blockaddress(@run, %done)]

define void @run(ptr %first, ptr %second) {
  indirectbr ptr %first, [label %again, label %done]
again:
  indirectbr ptr %second, [label %again, label %done]
done:
  ret void
}
