; Aliases of fixed addresses, and a personality that is no symbol.
declare void @abort()

define internal void @check(i1 %holds) {
  br i1 %holds, label %good, label %bad
good:
  ret void
bad:
  call void @abort()
  unreachable
}

@hidden_away = private alias i8, inttoptr (i32 4096 to ptr)
@exported = alias i8, getelementptr (i8, ptr @hidden_away, i32 8)
@table = global [2 x ptr] [ptr @hidden_away, ptr getelementptr (i8, ptr @exported, i32 1)]

define internal i32 @guarded() personality ptr null {
  invoke void @check(i1 true) to label %done unwind label %pad
done:
  ret i32 3
pad:
  %exception = landingpad { ptr, i32 } cleanup
  unreachable
}

define i32 @main() {
  %r1 = ptrtoint ptr @hidden_away to i32
  %c1 = icmp eq i32 %r1, 4096
  call void @check(i1 %c1)
  %r2 = ptrtoint ptr @exported to i32
  %c2 = icmp eq i32 %r2, 4104
  call void @check(i1 %c2)
  %r3 = load volatile ptr, ptr getelementptr (ptr, ptr @table, i32 1)
  %c3 = icmp eq ptr %r3, inttoptr (i32 4105 to ptr)
  call void @check(i1 %c3)
  %r4 = call i32 @guarded()
  %c4 = icmp eq i32 %r4, 3
  call void @check(i1 %c4)
  ret i32 0
}
