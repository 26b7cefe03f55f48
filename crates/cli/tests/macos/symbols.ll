; Each kind of symbol, section, reference and frame, for a comparison with what llc makes of them.

@data = global i32 1
@zeros = global [40 x i32] zeroinitializer
@local = internal global i64 2
@local_zeros = internal global i64 0
@constant = constant [3 x i32] [i32 1, i32 2, i32 3]
@relocated = constant [3 x ptr] [ptr @data, ptr getelementptr (i8, ptr @zeros, i32 8), ptr @imported]
@distance = global i32 trunc (i64 sub (i64 ptrtoint (ptr @data to i64), i64 ptrtoint (ptr @distance to i64)) to i32)
@hidden = hidden global i32 3
@weak = weak global i32 0
@mergeable = linkonce_odr unnamed_addr constant i32 4
@hidden_weak = weak hidden global i32 5
@common = common global i64 0, align 8
@placed = global i32 6, section "__DATA, __mine"
@kept = internal global i32 7
@"with space" = global i32 8
@"\01_verbatim$1" = global i32 9
@alias = alias i32, ptr @data
@inside = alias i32, getelementptr (i8, ptr @constant, i32 4)
@per_thread = thread_local global i32 10
@per_thread_zeros = internal thread_local global i32 0
@text = private unnamed_addr constant [3 x i8] c"hi\00"
@imported = external global i32
@optional = extern_weak global i32
@imported_per_thread = external thread_local global i32
@type = external constant ptr

@llvm.used = appending global [1 x ptr] [ptr @kept], section "llvm.metadata"
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @calls, ptr null }]

declare void @use(ptr)
declare i32 @__gxx_personality_v0(...)
declare i32 @other_personality(...)

; `llc` has a second name for the start of the code.
define void @first() nounwind {
  ret void
}

define void @addresses() "frame-pointer"="all" {
  call void @use(ptr @data)
  call void @use(ptr @local)
  call void @use(ptr @local_zeros)
  call void @use(ptr @hidden)
  call void @use(ptr @weak)
  call void @use(ptr @hidden_weak)
  call void @use(ptr @common)
  call void @use(ptr @"with space")
  call void @use(ptr @text)
  call void @use(ptr @imported)
  call void @use(ptr @optional)
  call void @use(ptr @per_thread)
  call void @use(ptr @per_thread_zeros)
  call void @use(ptr @imported_per_thread)
  call void @use(ptr @inlinable)
  ret void
}

define internal void @calls() "frame-pointer"="all" {
  call void @addresses()
  call void @inlinable()
  ret void
}

define linkonce_odr void @inlinable() unnamed_addr "frame-pointer"="all" {
  call void @use(ptr null)
  ret void
}

define double @power(double %x) "frame-pointer"="all" {
  %y = call double @llvm.exp10.f64(double %x)
  %z = fadd double %x, %y
  ret double %z
}

define void @guarded() sspreq "frame-pointer"="all" {
  %buffer = alloca [32 x i8]
  call void @use(ptr %buffer)
  ret void
}

define void @catches() "frame-pointer"="all" personality ptr @__gxx_personality_v0 {
  invoke void @use(ptr null) to label %done unwind label %caught
caught:
  %exception = landingpad { ptr, i32 } catch ptr @type
  call void @use(ptr @data)
  br label %done
done:
  ret void
}

define void @cleans_up() "frame-pointer"="all" personality ptr @other_personality {
  invoke void @use(ptr null) to label %done unwind label %caught
caught:
  %exception = landingpad { ptr, i32 } cleanup
  call void @use(ptr @data)
  resume { ptr, i32 } %exception
done:
  ret void
}

!llvm.linker.options = !{!0, !1}
!0 = !{!"-lz"}
!1 = !{!"-framework", !"Foundation"}
