; The quotient and the remainder, a bit at a time. The divisor is not zero.
define internal { TYPE, TYPE } @unsigned.TYPE(TYPE %dividend, TYPE %divisor) nounwind {
entry:
  %is.small = icmp ult TYPE %dividend, %divisor
  br i1 %is.small, label %done, label %start
start:
  %own.zeros = call TYPE @llvm.ctlz.TYPE(TYPE %divisor, i1 false)
  %other.zeros = call TYPE @llvm.ctlz.TYPE(TYPE %dividend, i1 false)
  %shift = sub TYPE %own.zeros, %other.zeros
  %first.part = shl TYPE %divisor, %shift
  br label %step
step:
  %rest = phi TYPE [ %dividend, %start ], [ %next.rest, %step ]
  %part = phi TYPE [ %first.part, %start ], [ %next.part, %step ]
  %bits = phi TYPE [ 0, %start ], [ %next.bits, %step ]
  %left = phi TYPE [ %shift, %start ], [ %next.left, %step ]
  %fits = icmp uge TYPE %rest, %part
  %less = sub TYPE %rest, %part
  %next.rest = select i1 %fits, TYPE %less, TYPE %rest
  %bit = zext i1 %fits to TYPE
  %doubled = shl TYPE %bits, 1
  %next.bits = or TYPE %doubled, %bit
  %next.part = lshr TYPE %part, 1
  %next.left = sub TYPE %left, 1
  %more = icmp ne TYPE %left, 0
  br i1 %more, label %step, label %done
done:
  %quotient = phi TYPE [ 0, %entry ], [ %next.bits, %step ]
  %remainder = phi TYPE [ %dividend, %entry ], [ %next.rest, %step ]
  %one = insertvalue { TYPE, TYPE } poison, TYPE %quotient, 0
  %both = insertvalue { TYPE, TYPE } %one, TYPE %remainder, 1
  ret { TYPE, TYPE } %both
}

define internal { TYPE, TYPE } @signed.TYPE(TYPE %dividend, TYPE %divisor) nounwind {
  %a = call TYPE @llvm.abs.TYPE(TYPE %dividend, i1 false)
  %b = call TYPE @llvm.abs.TYPE(TYPE %divisor, i1 false)
  %plain = call { TYPE, TYPE } @unsigned.TYPE(TYPE %a, TYPE %b)
  %q = extractvalue { TYPE, TYPE } %plain, 0
  %r = extractvalue { TYPE, TYPE } %plain, 1
  %minus.q = sub TYPE 0, %q
  %minus.r = sub TYPE 0, %r
  %signs = xor TYPE %dividend, %divisor
  %differ = icmp slt TYPE %signs, 0
  %is.negative = icmp slt TYPE %dividend, 0
  %quotient = select i1 %differ, TYPE %minus.q, TYPE %q
  %remainder = select i1 %is.negative, TYPE %minus.r, TYPE %r
  %one = insertvalue { TYPE, TYPE } poison, TYPE %quotient, 0
  %both = insertvalue { TYPE, TYPE } %one, TYPE %remainder, 1
  ret { TYPE, TYPE } %both
}

declare TYPE @llvm.ctlz.TYPE(TYPE, i1)
declare TYPE @llvm.abs.TYPE(TYPE, i1)
