; Values of many parts: insertions that leave the earlier value intact, stores of zero, and lanes by a variable index.

%table = type [300 x i16]
%nested = type { i8, %table, i64 }

@words = global [301 x i16] zeroinitializer, align 8
@copy = global %nested zeroinitializer
@bytes = global [1024 x i8] zeroinitializer, align 16

declare void @abort()
declare void @llvm.memset.p0.i32(ptr, i8, i32, i1)

define void @expect(i32 %found, i32 %wanted) noinline {
  %same = icmp eq i32 %found, %wanted
  br i1 %same, label %good, label %bad
good:
  ret void
bad:
  call void @abort()
  unreachable
}

define void @expect_word(ptr %base, i32 %index, i32 %wanted) noinline {
  %address = getelementptr i16, ptr %base, i32 %index
  %word = load i16, ptr %address
  %found = zext i16 %word to i32
  call void @expect(i32 %found, i32 %wanted)
  ret void
}

define void @number_words() noinline {
entry:
  br label %loop
loop:
  %index = phi i16 [ 0, %entry ], [ %next, %loop ]
  %address = getelementptr i16, ptr @words, i16 %index
  store i16 %index, ptr %address
  %next = add i16 %index, 1
  %more = icmp ult i16 %next, 301
  br i1 %more, label %loop, label %done
done:
  ret void
}

; Two values branch off one, and meet in a phi. The indices 1, 17 and 257 differ in one hexadecimal digit.
define %table @branch_off(i1 %which, i16 %x) noinline {
entry:
  %loaded = load %table, ptr @words
  %trunk = insertvalue %table %loaded, i16 %x, 17
  %left = insertvalue %table %trunk, i16 1001, 1
  %replaced = insertvalue %table %trunk, i16 1002, 17
  %old = extractvalue %table %trunk, 17
  %right = insertvalue %table %replaced, i16 %old, 257
  br i1 %which, label %join, label %other
other:
  br label %join
join:
  %result = phi %table [ %left, %entry ], [ %right, %other ]
  ret %table %result
}

define void @insertions() noinline {
  call void @number_words()
  %left = call %table @branch_off(i1 true, i16 999)
  %right = call %table @branch_off(i1 false, i16 999)
  %inner = getelementptr %nested, ptr @copy, i32 0, i32 1
  store %table %left, ptr %inner
  call void @expect_word(ptr %inner, i32 1, i32 1001)
  call void @expect_word(ptr %inner, i32 17, i32 999)
  call void @expect_word(ptr %inner, i32 257, i32 257)
  %whole = insertvalue %nested zeroinitializer, %table %right, 1
  %changed = insertvalue %nested %whole, i16 1003, 1, 299
  %frozen = freeze %nested %changed
  store %nested %frozen, ptr @copy
  call void @expect_word(ptr %inner, i32 1, i32 1)
  call void @expect_word(ptr %inner, i32 17, i32 1002)
  call void @expect_word(ptr %inner, i32 257, i32 999)
  call void @expect_word(ptr %inner, i32 298, i32 298)
  call void @expect_word(ptr %inner, i32 299, i32 1003)
  %sparse = insertvalue [65536 x i32] zeroinitializer, i32 7, 65535
  %sparser = insertvalue [65536 x i32] %sparse, i32 8, 4095
  %last = extractvalue [65536 x i32] %sparser, 65535
  %untouched = extractvalue [65536 x i32] %sparse, 4095
  call void @expect(i32 %last, i32 7)
  call void @expect(i32 %untouched, i32 0)
  ret void
}

define void @lanes(i32 %index, i16 %x) noinline {
  call void @number_words()
  %loaded = load <300 x i16>, ptr @words, align 2
  %first = insertelement <300 x i16> %loaded, i16 %x, i32 5
  %second = insertelement <300 x i16> %first, i16 1005, i32 299
  %next = add i32 %index, 1
  %a = extractelement <300 x i16> %first, i32 %index
  %b = extractelement <300 x i16> %loaded, i32 %index
  %moved = insertelement <300 x i16> %second, i16 %b, i32 %next
  %c = extractelement <300 x i16> %first, i32 %next
  %sum = add <300 x i16> %second, %moved
  store <300 x i16> %sum, ptr @words, align 2
  %a.wide = zext i16 %a to i32
  %c.wide = zext i16 %c to i32
  call void @expect(i32 %a.wide, i32 1004)
  call void @expect(i32 %c.wide, i32 6)
  call void @expect_word(ptr @words, i32 5, i32 2008)
  call void @expect_word(ptr @words, i32 6, i32 11)
  call void @expect_word(ptr @words, i32 298, i32 596)
  call void @expect_word(ptr @words, i32 299, i32 2010)
  ret void
}

; Exactly the bytes from `start` to `end` are zero. All are then set again.
define void @expect_cleared(i32 %start, i32 %end) noinline {
entry:
  br label %loop
loop:
  %index = phi i32 [ 0, %entry ], [ %next, %loop ]
  %address = getelementptr i8, ptr @bytes, i32 %index
  %byte = load i8, ptr %address
  %found = sext i8 %byte to i32
  %before = icmp ult i32 %index, %start
  %after = icmp uge i32 %index, %end
  %outside = or i1 %before, %after
  %wanted = sext i1 %outside to i32
  call void @expect(i32 %found, i32 %wanted)
  store i8 -1, ptr %address
  %next = add i32 %index, 1
  %more = icmp ult i32 %next, 1024
  br i1 %more, label %loop, label %done
done:
  ret void
}

define [50 x i32] @zero() noinline {
  ret [50 x i32] zeroinitializer
}

define void @zeros() noinline {
  call void @llvm.memset.p0.i32(ptr @bytes, i8 -1, i32 1024, i1 false)
  store [103 x i8] zeroinitializer, ptr getelementptr (i8, ptr @bytes, i32 3), align 1
  call void @expect_cleared(i32 3, i32 106)
  store [40 x {}] zeroinitializer, ptr @bytes
  call void @expect_cleared(i32 0, i32 0)
  store <301 x i16> zeroinitializer, ptr @bytes, align 16
  call void @expect_cleared(i32 0, i32 602)
  store i4008 0, ptr @bytes, align 4
  call void @expect_cleared(i32 0, i32 501)
  %zero = call [50 x i32] @zero()
  store [50 x i32] %zero, ptr @bytes
  call void @expect_cleared(i32 0, i32 200)
  ret void
}

define i32 @main() {
  call void @insertions()
  call void @lanes(i32 5, i16 1004)
  call void @zeros()
  ret i32 0
}
