; A variable may be a vector whose lanes are wider than a word and not whole bytes.

@lanes = global <3 x i65> <i65 -2, i65 18446744073709551617, i65 5>

define i32 @main() {
  %loaded = load volatile <3 x i65>, ptr @lanes
  %differs = icmp ne <3 x i65> %loaded, <i65 u0x1fffffffffffffffe, i65 u0x10000000000000001, i65 5>
  %any = call i1 @llvm.vector.reduce.or.v3i1(<3 x i1> %differs)
  %status = zext i1 %any to i32
  ret i32 %status
}
