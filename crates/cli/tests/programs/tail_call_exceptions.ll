; except: mips32
; link: -lstdc++
; An exception passes through a tail call that has changed the size of the stack arguments.
@_ZTIi = external constant ptr
declare ptr @__cxa_allocate_exception(i32)
declare void @__cxa_throw(ptr, ptr, ptr)
declare ptr @__cxa_begin_catch(ptr)
declare void @__cxa_end_catch()
declare i32 @__gxx_personality_v0(...)

define tailcc void @few(i32 %n) noinline uwtable {
  tail call tailcc void @many(i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 %n)
  ret void
}

define tailcc void @many(i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32 %n) noinline uwtable {
  %exception = call ptr @__cxa_allocate_exception(i32 4)
  store i32 %n, ptr %exception
  call void @__cxa_throw(ptr %exception, ptr @_ZTIi, ptr null)
  unreachable
}

define i32 @main() uwtable personality ptr @__gxx_personality_v0 {
  %cell = alloca i32
  store volatile i32 42, ptr %cell
  invoke tailcc void @few(i32 42) to label %missed unwind label %pad
missed:
  ret i32 1
pad:
  %landed = landingpad {ptr, i32} catch ptr @_ZTIi
  %exception = extractvalue {ptr, i32} %landed, 0
  %address = call ptr @__cxa_begin_catch(ptr %exception)
  %thrown = load i32, ptr %address
  call void @__cxa_end_catch()
  %kept = load volatile i32, ptr %cell
  %status = xor i32 %thrown, %kept
  ret i32 %status
}
