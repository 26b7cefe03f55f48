; Only an array of integers stays off the registers once the stack is in use.

define i32 @integers([9 x double] %spilling, [6 x i32] %array) {
  %r = extractvalue [6 x i32] %array, 1
  ret i32 %r
}

define i32 @vectors([9 x double] %spilling, [2 x <3 x i32>] %array) {
  %first = extractvalue [2 x <3 x i32>] %array, 0
  %r = extractelement <3 x i32> %first, i32 1
  ret i32 %r
}
