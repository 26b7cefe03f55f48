; Assembly whose label is also where it falls through: both ways must give the phi and the output their values.
; targets: x86-64 x86-32

define i32 @step(i32 %x, i32 %other) noinline {
entry:
  %sum = add i32 %other, 100
  %zero = icmp eq i32 %other, 0
  br i1 %zero, label %join, label %try
try:
  %out = callbr i32 asm "leal 1($1), $0; testl $1, $1; jnz ${2:l}", "=&r,r,!i,~{flags}"(i32 %x)
      to label %join [label %join]
join:
  %first = phi i32 [ 0, %entry ], [ %out, %try ], [ %out, %try ]
  %second = phi i32 [ %sum, %entry ], [ 7, %try ], [ 7, %try ]
  %scaled = mul i32 %first, 1000
  %result = add i32 %scaled, %second
  ret i32 %result
}

define i32 @main() {
  %jumps = call i32 @step(i32 4, i32 1)
  %falls = call i32 @step(i32 0, i32 1)
  %skips = call i32 @step(i32 4, i32 0)
  %a = xor i32 %jumps, 5007
  %b = xor i32 %falls, 1007
  %c = xor i32 %skips, 100
  %ab = or i32 %a, %b
  %all = or i32 %ab, %c
  %wrong = icmp ne i32 %all, 0
  %status = zext i1 %wrong to i32
  ret i32 %status
}
