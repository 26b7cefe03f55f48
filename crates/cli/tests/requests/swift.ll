; honours: swiftself swifterror swiftasync
; except: mips32
; method has x86-64: %r13
; method has x86-64: %r12
; method has x86-64: %r14
declare ptr @llvm.swift.async.context.addr()

define swiftcc void @method(ptr swiftself %self, ptr swiftasync %context, ptr swifterror %error) noinline {
  %old = load ptr, ptr %error
  store ptr %old, ptr %self
  %home = call ptr @llvm.swift.async.context.addr()
  %kept = load ptr, ptr %home
  store ptr %kept, ptr %error
  ret void
}

define swiftcc void @forward(ptr swiftself %self, ptr swiftasync %context, ptr swifterror %error) noinline {
  tail call swiftcc void @method(ptr swiftself %self, ptr swiftasync %context, ptr swifterror %error)
  ret void
}

define i32 @main() {
  %error = alloca swifterror ptr
  %self = alloca ptr
  store ptr @main, ptr %error
  call swiftcc void @forward(ptr swiftself %self, ptr swiftasync @method, ptr swifterror %error)
  %old = load ptr, ptr %self
  %new = load ptr, ptr %error
  %lost = icmp ne ptr %old, @main
  %missed = icmp ne ptr %new, @method
  %wrong = or i1 %lost, %missed
  %status = zext i1 %wrong to i32
  ret i32 %status
}
