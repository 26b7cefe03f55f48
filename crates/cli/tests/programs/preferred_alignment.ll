; A variable that names no alignment has LLVM's preferred one, on which optimized code relies.
@first = global i8 1, align 16
@large = global [17 x i8] c"seventeen bytes!!"
@odd = global i8 1, align 1
@small = global { i8, i8 } { i8 1, i8 2 }
@addresses = global [2 x ptr] [ptr @large, ptr @small]

define i32 @main() {
  %large = load volatile ptr, ptr @addresses
  %small = load volatile ptr, ptr getelementptr (ptr, ptr @addresses, i32 1)
  %large.bits = ptrtoint ptr %large to i32
  %small.bits = ptrtoint ptr %small to i32
  %large.off = and i32 %large.bits, 15
  %small.off = and i32 %small.bits, 7
  %status = or i32 %large.off, %small.off
  ret i32 %status
}
