; With VFPv4 a multiply-add is fused, unless that is slow on the processor.

define double @fused(double %a, double %b, double %c) nounwind "target-cpu"="cortex-a15" {
  %sum = call double @llvm.fmuladd.f64(double %a, double %b, double %c)
  ret double %sum
}

define double @rounded_twice(double %a, double %b, double %c) nounwind "target-cpu"="cortex-a7" {
  %sum = call double @llvm.fmuladd.f64(double %a, double %b, double %c)
  ret double %sum
}
