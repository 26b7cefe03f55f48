// Zig writes bitcode by itself, with old linkages, `align 0` and abbreviations that no record could use. After a change:
//   zig build-obj own_writer.zig -fllvm -fstrip -OReleaseFast -mcpu=baseline -fno-emit-bin --verbose-llvm-bc=own_writer.bc
var wide: u128 = 1 << 100;

fn fill(bytes: [*]u8, len: usize) callconv(.c) void {
    @memset(bytes[0..len], @truncate(wide >> 99));
    wide += len;
}

export fn shift(words: [*]usize, len: usize) void {
    @memmove(words[0..len], words[1..]);
}

comptime {
    @export(&fill, .{ .name = "fill", .linkage = .weak });
}
