; memcpy, memmove and memset. Only the low 32 bits of a pointer or a size count in a sandbox.
; A short run is two accesses that may overlap, one at each end.

@memcpy = alias ptr (ptr, ptr, i32), ptr @memmove

define ptr @memmove(ptr %to, ptr %from, i32 %size) nounwind {
  %wide = zext i32 %size to i64
  %from.end = getelementptr i8, ptr %from, i64 %wide
  %to.end = getelementptr i8, ptr %to, i64 %wide
  %is.long = icmp ugt i32 %size, 32
  br i1 %is.long, label %long, label %upto32
upto32:
  %has16 = icmp uge i32 %size, 16
  br i1 %has16, label %by16, label %upto15
by16:
  %from.last16 = getelementptr i8, ptr %from.end, i32 -16
  %to.last16 = getelementptr i8, ptr %to.end, i32 -16
  %first16 = load <4 x i32>, ptr %from, align 1
  %last16 = load <4 x i32>, ptr %from.last16, align 1
  store <4 x i32> %first16, ptr %to, align 1
  store <4 x i32> %last16, ptr %to.last16, align 1
  ret ptr %to
upto15:
  %has8 = icmp uge i32 %size, 8
  br i1 %has8, label %by8, label %upto7
by8:
  %from.last8 = getelementptr i8, ptr %from.end, i32 -8
  %to.last8 = getelementptr i8, ptr %to.end, i32 -8
  %first8 = load i64, ptr %from, align 1
  %last8 = load i64, ptr %from.last8, align 1
  store i64 %first8, ptr %to, align 1
  store i64 %last8, ptr %to.last8, align 1
  ret ptr %to
upto7:
  %has4 = icmp uge i32 %size, 4
  br i1 %has4, label %by4, label %upto3
by4:
  %from.last4 = getelementptr i8, ptr %from.end, i32 -4
  %to.last4 = getelementptr i8, ptr %to.end, i32 -4
  %first4 = load i32, ptr %from, align 1
  %last4 = load i32, ptr %from.last4, align 1
  store i32 %first4, ptr %to, align 1
  store i32 %last4, ptr %to.last4, align 1
  ret ptr %to
upto3:
  %has2 = icmp uge i32 %size, 2
  br i1 %has2, label %by2, label %upto1
by2:
  %from.last2 = getelementptr i8, ptr %from.end, i32 -2
  %to.last2 = getelementptr i8, ptr %to.end, i32 -2
  %first2 = load i16, ptr %from, align 1
  %last2 = load i16, ptr %from.last2, align 1
  store i16 %first2, ptr %to, align 1
  store i16 %last2, ptr %to.last2, align 1
  ret ptr %to
upto1:
  %has1 = icmp ne i32 %size, 0
  br i1 %has1, label %by1, label %done
by1:
  %byte = load i8, ptr %from
  store i8 %byte, ptr %to
  br label %done
done:
  ret ptr %to

; Both ends are read first and written last. Between them, the stores are aligned.
long:
  %from.last = getelementptr i8, ptr %from.end, i32 -32
  %to.last = getelementptr i8, ptr %to.end, i32 -32
  %first = load <8 x i32>, ptr %from, align 1
  %last = load <8 x i32>, ptr %from.last, align 1
  %has.middle = icmp ugt i32 %size, 64
  br i1 %has.middle, label %middle, label %ends
middle:
  %limit = sub i32 %size, 32
  %to.low = ptrtoint ptr %to to i32
  %from.low = ptrtoint ptr %from to i32
  %distance = sub i32 %to.low, %from.low
  %overtakes = icmp ult i32 %distance, %size
  br i1 %overtakes, label %down.start, label %up.start
up.start:
  %up.skew = and i32 %to.low, 15
  %up.first = sub i32 32, %up.skew
  br label %up
up:
  %up.at = phi i32 [ %up.first, %up.start ], [ %up.next, %up ]
  %up.offset = zext i32 %up.at to i64
  %up.from = getelementptr i8, ptr %from, i64 %up.offset
  %up.to = getelementptr i8, ptr %to, i64 %up.offset
  %up.bytes = load <8 x i32>, ptr %up.from, align 1
  store <8 x i32> %up.bytes, ptr %up.to, align 1
  %up.next = add i32 %up.at, 32
  %up.more = icmp ult i32 %up.next, %limit
  br i1 %up.more, label %up, label %ends
down.start:
  %down.end = add i32 %to.low, %size
  %down.pad = sub i32 0, %down.end
  %down.skew = and i32 %down.pad, 15
  %down.before = sub i32 %size, 64
  %down.first = add i32 %down.before, %down.skew
  br label %down
down:
  %down.at = phi i32 [ %down.first, %down.start ], [ %down.next, %down ]
  %down.offset = zext i32 %down.at to i64
  %down.from = getelementptr i8, ptr %from, i64 %down.offset
  %down.to = getelementptr i8, ptr %to, i64 %down.offset
  %down.bytes = load <8 x i32>, ptr %down.from, align 1
  store <8 x i32> %down.bytes, ptr %down.to, align 1
  %down.next = add i32 %down.at, -32
  %down.more = icmp ugt i32 %down.at, 32
  br i1 %down.more, label %down, label %ends
ends:
  store <8 x i32> %first, ptr %to, align 1
  store <8 x i32> %last, ptr %to.last, align 1
  ret ptr %to
}

define ptr @memset(ptr %to, i32 %value, i32 %size) nounwind {
  %wide = zext i32 %size to i64
  %to.end = getelementptr i8, ptr %to, i64 %wide
  %byte = and i32 %value, 255
  %fill4 = mul i32 %byte, 16843009
  %lane = insertelement <4 x i32> poison, i32 %fill4, i32 0
  %fill16 = shufflevector <4 x i32> %lane, <4 x i32> poison, <4 x i32> zeroinitializer
  %is.long = icmp ugt i32 %size, 32
  br i1 %is.long, label %long, label %upto32
upto32:
  %has16 = icmp uge i32 %size, 16
  br i1 %has16, label %by16, label %upto15
by16:
  %to.last16 = getelementptr i8, ptr %to.end, i32 -16
  store <4 x i32> %fill16, ptr %to, align 1
  store <4 x i32> %fill16, ptr %to.last16, align 1
  ret ptr %to
upto15:
  %has8 = icmp uge i32 %size, 8
  br i1 %has8, label %by8, label %upto7
by8:
  %halves = bitcast <4 x i32> %fill16 to <2 x i64>
  %fill8 = extractelement <2 x i64> %halves, i32 0
  %to.last8 = getelementptr i8, ptr %to.end, i32 -8
  store i64 %fill8, ptr %to, align 1
  store i64 %fill8, ptr %to.last8, align 1
  ret ptr %to
upto7:
  %has4 = icmp uge i32 %size, 4
  br i1 %has4, label %by4, label %upto3
by4:
  %to.last4 = getelementptr i8, ptr %to.end, i32 -4
  store i32 %fill4, ptr %to, align 1
  store i32 %fill4, ptr %to.last4, align 1
  ret ptr %to
upto3:
  %has2 = icmp uge i32 %size, 2
  br i1 %has2, label %by2, label %upto1
by2:
  %fill2 = trunc i32 %fill4 to i16
  %to.last2 = getelementptr i8, ptr %to.end, i32 -2
  store i16 %fill2, ptr %to, align 1
  store i16 %fill2, ptr %to.last2, align 1
  ret ptr %to
upto1:
  %has1 = icmp ne i32 %size, 0
  br i1 %has1, label %by1, label %done
by1:
  %fill1 = trunc i32 %value to i8
  store i8 %fill1, ptr %to
  br label %done
done:
  ret ptr %to

long:
  %fill32 = shufflevector <4 x i32> %fill16, <4 x i32> poison, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 0, i32 1, i32 2, i32 3>
  %to.last = getelementptr i8, ptr %to.end, i32 -32
  store <8 x i32> %fill32, ptr %to, align 1
  store <8 x i32> %fill32, ptr %to.last, align 1
  %has.middle = icmp ugt i32 %size, 64
  br i1 %has.middle, label %up.start, label %done
up.start:
  %limit = sub i32 %size, 32
  %to.low = ptrtoint ptr %to to i32
  %up.skew = and i32 %to.low, 15
  %up.first = sub i32 32, %up.skew
  br label %up
up:
  %up.at = phi i32 [ %up.first, %up.start ], [ %up.next, %up ]
  %up.offset = zext i32 %up.at to i64
  %up.to = getelementptr i8, ptr %to, i64 %up.offset
  store <8 x i32> %fill32, ptr %up.to, align 1
  %up.next = add i32 %up.at, 32
  %up.more = icmp ult i32 %up.next, %limit
  br i1 %up.more, label %up, label %done
}
