; Most functions get their statepoints from `opt`. An object has two children, and then four numbers that count up from
; the one that it was allocated with.
@__LLVM_StackMaps = external global i8
@stack_maps = constant ptr @__LLVM_StackMaps

declare ptr addrspace(1) @allocate(i64)
declare void @collect_and_throw(i1 zeroext)
declare i32 @__gxx_personality_v0(...)
declare token @llvm.experimental.gc.statepoint.p0(i64, i32, ptr, i32, i32, ...)
declare ptr addrspace(1) @llvm.experimental.gc.result.p1(token)
declare ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token, i32, i32)

define internal i64 @number(ptr addrspace(1) %object) noinline "gc-leaf-function" {
  %field = getelementptr i64, ptr addrspace(1) %object, i64 2
  %number = load i64, ptr addrspace(1) %field
  ret i64 %number
}

define internal ptr addrspace(1) @build(i64 %depth) gc "statepoint-example" {
  %node = call ptr addrspace(1) @allocate(i64 %depth)
  %is.leaf = icmp eq i64 %depth, 0
  br i1 %is.leaf, label %done, label %grow
grow:
  %less = sub i64 %depth, 1
  %second = getelementptr ptr addrspace(1), ptr addrspace(1) %node, i64 1
  %left = call ptr addrspace(1) @build(i64 %less)
  %right = call ptr addrspace(1) @build(i64 %less)
  store ptr addrspace(1) %left, ptr addrspace(1) %node
  store ptr addrspace(1) %right, ptr addrspace(1) %second
  br label %done
done:
  ret ptr addrspace(1) %node
}

define internal fastcc i64 @sum(ptr addrspace(1) %node) gc "statepoint-example" {
  %is.null = icmp eq ptr addrspace(1) %node, null
  br i1 %is.null, label %none, label %some
none:
  ret i64 0
some:
  call ptr addrspace(1) @allocate(i64 0)
  %left = load ptr addrspace(1), ptr addrspace(1) %node
  %first = call fastcc i64 @sum(ptr addrspace(1) %left)
  %field = getelementptr ptr addrspace(1), ptr addrspace(1) %node, i64 1
  %right = load ptr addrspace(1), ptr addrspace(1) %field
  %second = call fastcc i64 @sum(ptr addrspace(1) %right)
  %own = call i64 @number(ptr addrspace(1) %node)
  %both = add i64 %first, %second
  %all = add i64 %both, %own
  ret i64 %all
}

define i64 @trees() gc "statepoint-example" {
  %tree = call ptr addrspace(1) @build(i64 5)
  %sum = call fastcc i64 @sum(ptr addrspace(1) %tree)
  ret i64 %sum
}

; Pointers into an object, and past its end.
define i64 @interior() gc "coreclr" {
entry:
  %object = call ptr addrspace(1) @allocate(i64 10)
  %start = getelementptr i64, ptr addrspace(1) %object, i64 2
  %end = getelementptr i64, ptr addrspace(1) %object, i64 1006
  br label %loop
loop:
  %at = phi ptr addrspace(1) [%start, %entry], [%next, %loop]
  %total = phi i64 [0, %entry], [%more, %loop]
  call ptr addrspace(1) @allocate(i64 0)
  %number = load i64, ptr addrspace(1) %at
  %more = add i64 %total, %number
  %next = getelementptr i64, ptr addrspace(1) %at, i64 1
  %far = getelementptr i64, ptr addrspace(1) %at, i64 1001
  %is.done = icmp eq ptr addrspace(1) %far, %end
  br i1 %is.done, label %done, label %loop
done:
  ret i64 %more
}

define i64 @caught(i1 zeroext %throws) gc "statepoint-example" personality ptr @__gxx_personality_v0 {
  %first = call ptr addrspace(1) @allocate(i64 5)
  %second = invoke ptr addrspace(1) @allocate(i64 7) to label %on unwind label %never
on:
  invoke void @collect_and_throw(i1 zeroext %throws) to label %returned unwind label %pad
returned:
  %a = call i64 @number(ptr addrspace(1) %first)
  %b = call i64 @number(ptr addrspace(1) %second)
  %both = add i64 %a, %b
  ret i64 %both
pad:
  landingpad token catch ptr null
  call ptr addrspace(1) @allocate(i64 0)
  %c = call i64 @number(ptr addrspace(1) %second)
  ret i64 %c
never:
  landingpad token cleanup
  unreachable
}

; Its last arguments are on the stack, and its result has several parts.
define internal {i64, double, i8} @last(i64, i64, i64, i64, i64, i64, i64, i64, i128 %wide, ptr addrspace(1) %object) noinline gc "statepoint-example" {
  call ptr addrspace(1) @allocate(i64 0)
  %number = call i64 @number(ptr addrspace(1) %object)
  %narrow = trunc i128 %wide to i8
  %partly = insertvalue {i64, double, i8} zeroinitializer, i64 %number, 0
  %whole = insertvalue {i64, double, i8} %partly, i8 %narrow, 2
  ret {i64, double, i8} %whole
}

define i64 @crowded() gc "statepoint-example" {
  %a = call ptr addrspace(1) @allocate(i64 1)
  %b = call ptr addrspace(1) @allocate(i64 2)
  %c = call ptr addrspace(1) @allocate(i64 50)
  %parts = call {i64, double, i8} @last(i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i128 5, ptr addrspace(1) %c)
  %x = extractvalue {i64, double, i8} %parts, 0
  %byte = extractvalue {i64, double, i8} %parts, 2
  %w = zext i8 %byte to i64
  %y = call i64 @number(ptr addrspace(1) %a)
  %z = call i64 @number(ptr addrspace(1) %b)
  %xy = add i64 %x, %y
  %zw = add i64 %z, %w
  %all = add i64 %xy, %zw
  ret i64 %all
}

define i64 @dynamic_frame(i64 %count) gc "statepoint-example" {
  %object = call ptr addrspace(1) @allocate(i64 4)
  %room = alloca i64, i64 %count, align 64
  store volatile i64 %count, ptr %room
  call ptr addrspace(1) @allocate(i64 0)
  %kept = load volatile i64, ptr %room
  %number = call i64 @number(ptr addrspace(1) %object)
  %sum = add i64 %kept, %number
  ret i64 %sum
}

define i64 @vectors() gc "statepoint-example" {
  %first = call ptr addrspace(1) @allocate(i64 3)
  %second = call ptr addrspace(1) @allocate(i64 40)
  store ptr addrspace(1) %first, ptr addrspace(1) %second
  %neighbour = getelementptr ptr addrspace(1), ptr addrspace(1) %second, i64 1
  store ptr addrspace(1) %second, ptr addrspace(1) %neighbour
  %both = load volatile <2 x ptr addrspace(1)>, ptr addrspace(1) %second, align 8
  %third = call ptr addrspace(1) @allocate(i64 0)
  store volatile <2 x ptr addrspace(1)> %both, ptr addrspace(1) %third, align 8
  %field = getelementptr ptr addrspace(1), ptr addrspace(1) %third, i64 1
  %x = load volatile ptr addrspace(1), ptr addrspace(1) %third
  %y = load volatile ptr addrspace(1), ptr addrspace(1) %field
  %a = call i64 @number(ptr addrspace(1) %x)
  %b = call i64 @number(ptr addrspace(1) %y)
  %sum = add i64 %a, %b
  ret i64 %sum
}

; Only the state keeps the object alive.
define i64 @with_state(i32 %n) gc "statepoint-example" {
  %object = call ptr addrspace(1) @allocate(i64 300)
  call ptr addrspace(1) @allocate(i64 0) ["deopt"(i32 1, i32 %n, ptr addrspace(1) %object)]
  ret i64 0
}

; A token is used before its definition in the text.
define i64 @out_of_order(i1 zeroext %both) gc "statepoint-example" {
  br label %start
later:
  %moved = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %second, i32 1, i32 1)
  %new = call ptr addrspace(1) @llvm.experimental.gc.result.p1(token %second)
  %b = call i64 @number(ptr addrspace(1) %new)
  br i1 %both, label %add, label %only
add:
  %a = call i64 @number(ptr addrspace(1) %moved)
  %sum = add i64 %a, %b
  ret i64 %sum
only:
  ret i64 %b
start:
  %first = call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 1, i32 0, ptr elementtype(ptr addrspace(1) (i64)) @allocate, i32 1, i32 0, i64 5, i32 0, i32 0)
  %old = call ptr addrspace(1) @llvm.experimental.gc.result.p1(token %first)
  %second = call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 2, i32 0, ptr elementtype(ptr addrspace(1) (i64)) @allocate, i32 1, i32 0, i64 6, i32 0, i32 0) ["gc-live"(ptr addrspace(1) null, ptr addrspace(1) %old)]
  br label %later
}
