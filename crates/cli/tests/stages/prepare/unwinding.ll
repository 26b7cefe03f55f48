; At an invoke, the callee's calls become invokes, its pad gains the outer clause, and it resumes there.
; targets: x86-64
; subzero: --optimizer

@type = external constant ptr
declare void @may_throw(i32)
declare i32 @__gxx_personality_v0(...)

define internal void @inner() alwaysinline personality ptr @__gxx_personality_v0 {
entry:
  call void @may_throw(i32 1)
  invoke void @may_throw(i32 2) to label %done unwind label %pad
done:
  ret void
pad:
  %exception = landingpad { ptr, i32 } cleanup
  call void @may_throw(i32 3) nounwind
  resume { ptr, i32 } %exception
}

define i32 @outer() personality ptr @__gxx_personality_v0 {
entry:
  invoke void @may_throw(i32 0) to label %second unwind label %pad
second:
  invoke void @inner() to label %done unwind label %pad
done:
  ret i32 0
pad:
  %step = phi i32 [ 1, %entry ], [ 2, %second ]
  %exception = landingpad { ptr, i32 } catch ptr @type
  %selector = extractvalue { ptr, i32 } %exception, 1
  %r = add i32 %step, %selector
  ret i32 %r
}
