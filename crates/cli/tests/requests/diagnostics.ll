; Nothing here is worth a message: the frame is small, and no forbidden call can be reached. The tests of the compiler
; driver show the messages.
; honours: warn-stack-size dontcall-error dontcall-warn optnone
; * lacks: forbidden
; * lacks: discouraged
declare void @forbidden() "dontcall-error"="never"
declare void @discouraged() "dontcall-warn"="rather not"

define i32 @main(i32 %count) noinline optnone "warn-stack-size"="1000" {
  %is_known = call i1 @llvm.is.constant.i32(i32 %count)
  br i1 %is_known, label %known, label %unknown
known:
  call void @forbidden()
  call void @discouraged()
  ret i32 1
unknown:
  ret i32 0
}
