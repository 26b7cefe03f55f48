; An interpreter with a jump at the end of each step. One jump lacks a target, which has a phi that only the others fill.

@steps = internal constant [4 x ptr] [ptr blockaddress(@run, %stop), ptr blockaddress(@run, %add), ptr blockaddress(@run, %double), ptr blockaddress(@run, %swap)]
@code = internal constant [7 x i8] c"\01\02\03\01\02\01\00"

define internal ptr @step(ptr %pc) {
  %byte = load i8, ptr %pc
  %entry = getelementptr ptr, ptr @steps, i8 %byte
  %address = load ptr, ptr %entry
  ret ptr %address
}

define internal i64 @run(ptr %code) noinline {
entry:
  %first = call ptr @step(ptr %code)
  indirectbr ptr %first, [label %stop, label %add, label %double, label %swap]
add:
  %a.pc = phi ptr [ %code, %entry ], [ %a.next, %add ], [ %d.next, %double ], [ %s.next, %swap ]
  %a.x = phi i64 [ 1, %entry ], [ %sum, %add ], [ %twice, %double ], [ %s.y, %swap ]
  %a.y = phi i64 [ 10, %entry ], [ %a.y, %add ], [ %d.y, %double ], [ %s.x, %swap ]
  %sum = add i64 %a.x, %a.y
  %a.next = getelementptr i8, ptr %a.pc, i32 1
  %a.to = call ptr @step(ptr %a.next)
  indirectbr ptr %a.to, [label %stop, label %add, label %double, label %swap]
double:
  %d.pc = phi ptr [ %code, %entry ], [ %a.next, %add ], [ %s.next, %swap ]
  %d.x = phi i64 [ 1, %entry ], [ %sum, %add ], [ %s.y, %swap ]
  %d.y = phi i64 [ 10, %entry ], [ %a.y, %add ], [ %s.x, %swap ]
  %twice = shl i64 %d.x, 1
  %d.next = getelementptr i8, ptr %d.pc, i32 1
  %d.to = call ptr @step(ptr %d.next)
  indirectbr ptr %d.to, [label %stop, label %add, label %swap]
swap:
  %s.pc = phi ptr [ %code, %entry ], [ %a.next, %add ], [ %d.next, %double ], [ %s.next, %swap ]
  %s.x = phi i64 [ 1, %entry ], [ %sum, %add ], [ %twice, %double ], [ %s.y, %swap ]
  %s.y = phi i64 [ 10, %entry ], [ %a.y, %add ], [ %d.y, %double ], [ %s.x, %swap ]
  %s.next = getelementptr i8, ptr %s.pc, i32 1
  %s.to = call ptr @step(ptr %s.next)
  indirectbr ptr %s.to, [label %stop, label %add, label %double, label %swap]
stop:
  %result = phi i64 [ 1, %entry ], [ %sum, %add ], [ %twice, %double ], [ %s.y, %swap ]
  ret i64 %result
}

define i32 @main() {
  %result = call i64 @run(ptr @code)
  %wrong = icmp ne i64 %result, 86
  %status = zext i1 %wrong to i32
  ret i32 %status
}
