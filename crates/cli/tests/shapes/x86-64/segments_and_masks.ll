define i64 @segments(ptr addrspace(256) %table, i64 %i) nounwind {
  %guard = load i64, ptr addrspace(257) inttoptr (i64 40 to ptr addrspace(257))
  %place = getelementptr i64, ptr addrspace(256) %table, i64 %i
  store i64 %guard, ptr addrspace(256) %place
  ret i64 %guard
}

define i32 @masks(i32 %bits, i32 %from, i32 %to) nounwind "target-features"="+bmi2" {
  %packed = call i32 @llvm.pext.i32(i32 %bits, i32 %from)
  %r = call i32 @llvm.pdep.i32(i32 %packed, i32 %to)
  ret i32 %r
}
