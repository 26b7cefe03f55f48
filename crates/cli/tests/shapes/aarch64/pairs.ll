; A volatile double word is one access, and so is an atomic one with LSE2.

define i128 @volatile_load(ptr %p) {
  %r = load volatile i128, ptr %p, align 16
  ret i128 %r
}

define void @volatile_store(ptr %p, i128 %x) {
  store volatile i128 %x, ptr %p, align 16
  ret void
}

define i128 @acquire(ptr %p) "target-features"="+lse2" {
  %r = load atomic i128, ptr %p acquire, align 16
  ret i128 %r
}

define i128 @sequential_load(ptr %p) "target-features"="+v8.4a" {
  %r = load atomic i128, ptr %p seq_cst, align 16
  ret i128 %r
}

define void @release(ptr %p, i128 %x) "target-features"="+lse2" {
  store atomic i128 %x, ptr %p release, align 16
  ret void
}

define void @sequential_store(ptr %p, i128 %x) "target-features"="+lse2" {
  store atomic i128 %x, ptr %p seq_cst, align 16
  ret void
}
