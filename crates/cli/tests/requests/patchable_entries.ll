; No-ops precede and start a function, and a section lists where they begin.
; honours: patchable-function-entry patchable-function-prefix patchable-function-entry-section
; link: -Wl,--gc-sections
; after has: nop nop nop

@__start_patches = external global [0 x ptr]
@__stop_patches = external global [0 x ptr]
@value = global i32 7

$around = comdat any

define internal i32 @after() noinline "patchable-function-entry"="3" "patchable-function-entry-section"="patches" {
  %value = load i32, ptr @value
  ret i32 %value
}

define linkonce_odr hidden i32 @around() noinline "patchable-function-entry"="1" "patchable-function-prefix"="4" "patchable-function-entry-section"="patches" comdat {
  ret i32 -7
}

define i32 @main() "patchable-function-entry"="2" {
  %first = load ptr, ptr @__start_patches
  %second = load ptr, ptr getelementptr (ptr, ptr @__start_patches, i32 1)
  %is.first = icmp eq ptr %first, @after
  %other = select i1 %is.first, ptr %second, ptr %first
  %own = select i1 %is.first, ptr %first, ptr %second
  %misplaced = icmp ne ptr %own, @after
  %too.many = icmp ne ptr @__stop_patches, getelementptr (ptr, ptr @__start_patches, i32 2)
  %is.same = icmp eq ptr %other, @around
  ; The no-ops before a function lead into it.
  %a = call i32 %own()
  %b = call i32 %other()
  %sum = add i32 %a, %b
  %wrong.list = or i1 %misplaced, %too.many
  %wrong = or i1 %wrong.list, %is.same
  %status = select i1 %wrong, i32 1, i32 %sum
  ret i32 %status
}
