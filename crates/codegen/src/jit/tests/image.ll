; Each way through `entry` refers to symbols in another manner.

@host_value = external dso_local global i32
@absent = extern_weak global i32
@padding = internal global [40000 x i8] zeroinitializer
@counter = internal global i32 0
@shorts = global [3 x i16] [i16 1, i16 2, i16 3]
@pointers = internal constant [2 x ptr] [ptr @host_add, ptr @double]
@scale = global double 8.0
@own = thread_local global [2 x i32] [i32 8, i32 9]
@labels = internal constant [2 x ptr] [ptr blockaddress(@entry, %left), ptr blockaddress(@entry, %right)]

declare dso_local i32 @host_add(i32, i32)
; The test adds `@add_seven`, in assembly where the JIT takes that.

define internal i32 @double(i32 %n) {
  %twice = add i32 %n, %n
  ret i32 %twice
}

define i32 @finish(i32 %n) {
  %base = load i32, ptr @host_value
  %sum = tail call i32 @host_add(i32 %base, i32 %n)
  ret i32 %sum
}

define i32 @entry(i32 %way) {
start:
  switch i32 %way, label %weak [ i32 1, label %data  i32 2, label %table  i32 3, label %float
                                 i32 4, label %thread  i32 5, label %jump  i32 6, label %left ]
weak:
  %null = ptrtoint ptr @absent to i32
  %seven = call i32 @add_seven(i32 %null)
  br label %done
data:
  store volatile i32 10, ptr @counter
  store volatile i8 1, ptr getelementptr (i8, ptr @padding, i32 39999)
  %ten = load volatile i32, ptr @counter
  %short = load i16, ptr getelementptr (i16, ptr @shorts, i32 2)
  %three = zext i16 %short to i32
  %thirteen = add i32 %ten, %three
  br label %done
table:
  %add = load volatile ptr, ptr @pointers
  %doubler = load volatile ptr, ptr getelementptr (ptr, ptr @pointers, i32 1)
  %doubled = call i32 %doubler(i32 50)
  %again = call i32 @double(i32 %doubled)
  %added = call i32 %add(i32 %again, i32 3)
  br label %done
float:
  %eight = load double, ptr @scale
  %scaled = fmul double %eight, 5.0625
  %forty = fptosi double %scaled to i32
  br label %done
thread:
  %nine = load i32, ptr getelementptr (i32, ptr @own, i32 1)
  br label %done
jump:
  %label = load volatile ptr, ptr getelementptr (ptr, ptr @labels, i32 1)
  indirectbr ptr %label, [label %left, label %right]
left:
  br label %done
right:
  br label %done
done:
  %n = phi i32 [%seven, %weak], [%thirteen, %data], [%added, %table], [%forty, %float], [%nine, %thread], [5, %left], [6, %right]
  %result = call i32 @finish(i32 %n)
  ret i32 %result
}

define void @detour() {
  call void @llvm.trap()
  unreachable
}

define void @failing() {
  call void @llvm.ubsantrap(i8 200)
  unreachable
}

declare void @llvm.trap()
declare void @llvm.ubsantrap(i8)
