; subzero: --sandbox
; Guards leave address modes folded, and the stack and globals need none.

@counter = global i32 0

declare i32 @callee(ptr)

define i32 @fields(ptr %record, i32 %number) {
  %first = getelementptr i32, ptr %record, i32 1
  %second = getelementptr i32, ptr %record, i32 5
  %element = getelementptr i32, ptr %record, i32 %number
  %a = load i32, ptr %first
  %b = load i32, ptr %second
  %sum = add i32 %a, %b
  store i32 %sum, ptr %element
  %count = load i32, ptr @counter
  ret i32 %count
}

define i32 @calls(ptr %function) {
  %buffer = alloca [40 x i8]
  %a = call i32 @callee(ptr %buffer)
  %b = call i32 %function(i32 %a)
  %c = load i32, ptr %buffer
  ret i32 %c
}
