; Jumps with common targets become one, whose phis the targets share. Where that would bypass a definition, the smaller
; jump compares addresses.
; targets: x86-64

@labels = constant [2 x ptr] [ptr blockaddress(@run, %again), ptr blockaddress(@run, %done)]
@others = constant [2 x ptr] [ptr blockaddress(@nested, %inner), ptr blockaddress(@nested, %done)]

define i32 @run(ptr %first, ptr %second, i32 %start) {
entry:
  indirectbr ptr %first, [label %again, label %done]
again:
  %count = phi i32 [ %start, %entry ], [ %next, %again ]
  %next = add i32 %count, 1
  indirectbr ptr %second, [label %again, label %done]
done:
  %result = phi i32 [ %start, %entry ], [ %next, %again ]
  ret i32 %result
}

define i32 @nested(ptr %to, ptr %from, i1 %left) {
  br i1 %left, label %one, label %other
one:
  %loaded = load i32, ptr %from
  indirectbr ptr %to, [label %inner, label %done, label %last]
other:
  indirectbr ptr %to, [label %done, label %last]
inner:
  ret i32 %loaded
done:
  ret i32 0
last:
  ret i32 1
}
