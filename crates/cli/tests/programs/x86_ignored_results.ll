; A call in tail position leaves nothing on the x87 stack that its caller does not return. After eight such
; leaks every result would be a NaN.
; targets: x86-64 x86-32

@one = global x86_fp80 0xK3FFF8000000000000000

define dso_local { x86_fp80, x86_fp80 } @two_floats() noinline {
  %x = load volatile x86_fp80, ptr @one
  %a = insertvalue { x86_fp80, x86_fp80 } poison, x86_fp80 %x, 0
  %b = insertvalue { x86_fp80, x86_fp80 } %a, x86_fp80 %x, 1
  ret { x86_fp80, x86_fp80 } %b
}

define dso_local { i32, x86_fp80 } @integer_and_float() noinline {
  ret { i32, x86_fp80 } { i32 1, x86_fp80 0xK3FFF8000000000000000 }
}

; The third is on the x87 stack on x86-64.
define dso_local { double, double, double } @three_doubles() noinline {
  ret { double, double, double } { double 1.0, double 2.0, double 3.0 }
}

; On the x87 stack on x86-32, unless the result is `inreg`.
define dso_local double @plain_double() noinline {
  ret double 1.0
}

define dso_local x86_fp80 @first_float() noinline {
  %both = tail call { x86_fp80, x86_fp80 } @two_floats()
  %r = extractvalue { x86_fp80, x86_fp80 } %both, 0
  ret x86_fp80 %r
}

define dso_local i32 @only_integer() noinline {
  %both = tail call { i32, x86_fp80 } @integer_and_float()
  %r = extractvalue { i32, x86_fp80 } %both, 0
  ret i32 %r
}

define dso_local void @nothing() noinline {
  tail call { i32, x86_fp80 } @integer_and_float()
  ret void
}

define dso_local double @first_double() noinline {
  %all = tail call { double, double, double } @three_doubles()
  %r = extractvalue { double, double, double } %all, 0
  ret double %r
}

define dso_local inreg double @in_register() noinline {
  %r = tail call double @plain_double()
  ret double %r
}

define dso_local i32 @main() {
entry:
  br label %lap
lap:
  %count = phi i32 [ 0, %entry ], [ %next, %right ]
  call void @nothing()
  %step = call i32 @only_integer()
  %a = call double @first_double()
  %b = call inreg double @in_register()
  %wide = call x86_fp80 @first_float()
  %c = fptrunc x86_fp80 %wide to double
  %ab = fadd double %a, %b
  %sum = fadd double %ab, %c
  %is_right = fcmp oeq double %sum, 3.0
  br i1 %is_right, label %right, label %wrong
right:
  %next = add i32 %count, %step
  %more = icmp ult i32 %next, 20
  br i1 %more, label %lap, label %done
done:
  ret i32 0
wrong:
  ret i32 1
}
