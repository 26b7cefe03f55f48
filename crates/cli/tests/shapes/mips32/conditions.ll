; Comparisons go into branches and conditional moves, and zero needs no register.
define i32 @zero_unless_less(i32 %a, i32 %b, i32 %value) {
  %less = icmp slt i32 %a, %b
  %result = select i1 %less, i32 %value, i32 0
  ret i32 %result
}

define double @smaller(double %a, double %b) {
  %less = fcmp olt double %a, %b
  %result = select i1 %less, double %a, double %b
  ret double %result
}

define void @clears_if_negative(i32 %a, ptr %p) {
  %negative = icmp slt i32 %a, 0
  br i1 %negative, label %clear, label %done
clear:
  store i32 0, ptr %p
  br label %done
done:
  ret void
}
