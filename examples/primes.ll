; Counts the primes below a million with a sieve.

@composite = internal global [1000000 x i8] zeroinitializer
@format = private constant [32 x i8] c"%d primes are below a million.\0A\00"

declare i32 @printf(ptr, ...)

define internal void @strike_multiples(i32 %prime) {
entry:
  br label %next

next:
  %previous = phi i32 [ %prime, %entry ], [ %multiple, %strike ]
  %multiple = add i32 %previous, %prime
  %inside = icmp ult i32 %multiple, 1000000
  br i1 %inside, label %strike, label %done

strike:
  %flag = getelementptr i8, ptr @composite, i32 %multiple
  store i8 1, ptr %flag
  br label %next

done:
  ret void
}

define i32 @main() {
entry:
  br label %test

test:
  %number = phi i32 [ 2, %entry ], [ %following, %step ]
  %before = phi i32 [ 0, %entry ], [ %count, %step ]
  %flag = getelementptr i8, ptr @composite, i32 %number
  %struck = load i8, ptr %flag
  %is_prime = icmp eq i8 %struck, 0
  br i1 %is_prime, label %found, label %step

found:
  call void @strike_multiples(i32 %number)
  %more = add i32 %before, 1
  br label %step

step:
  %count = phi i32 [ %before, %test ], [ %more, %found ]
  %following = add i32 %number, 1
  %inside = icmp ult i32 %following, 1000000
  br i1 %inside, label %test, label %done

done:
  call i32 (ptr, ...) @printf(ptr @format, i32 %count)
  ret i32 0
}
