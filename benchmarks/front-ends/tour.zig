// A tour of Zig's types and standard library, for scripts/front-ends. It prints the same on every run.
const std = @import("std");
var storage: [1 << 16]u8 = undefined;
var out: std.Io.Writer = .fixed(&storage);
fn say(arguments: anytype) void {
    inline for (arguments) |a| out.print("{any} ", .{a}) catch unreachable;
    out.writeByte('\n') catch unreachable;
}

fn hide(x: anytype) @TypeOf(x) {
    var y = x;
    const p: *volatile @TypeOf(x) = &y;
    return p.*;
}

fn ints(comptime T: type) void {
    const a = hide(@as(T, std.math.maxInt(T) / 3 * 2));
    const b = hide(@as(T, std.math.minInt(T) + 3));
    say(.{
        a +% b,
        a -| b,
        a *| b,
        a +| a,
        a *% b,
        a <<| 2,
        @divTrunc(a, b),
        @divFloor(b, a),
        @rem(a, b),
        @mod(b, a),
        @clz(a),
        @ctz(b),
        @popCount(a),
        @bitReverse(a),
        @abs(b),
        @min(a, b),
    });
    say(.{
        @mulWithOverflow(a, b),
        @addWithOverflow(a, a),
        @subWithOverflow(b, a),
        @shlWithOverflow(a, 1),
        @as(f64, @floatFromInt(a)),
        @as(f32, @floatFromInt(@as(i128, std.math.lossyCast(i64, b)))),
        @as(T, @intFromFloat(hide(@as(f64, 3.5)))),
    });
    if (@bitSizeOf(T) % 8 == 0) say(.{@byteSwap(a)});
}

fn floats(comptime T: type) void {
    const x = hide(@as(T, 1.7));
    const y = hide(@as(T, -0.3));
    const all = [_]T{
        x + y,
        x * y,
        x / y,
        @sqrt(x),
        @sin(x),
        @cos(x),
        @tan(x),
        @exp(x),
        @exp2(x),
        @log(x),
        @log2(x),
        @log10(x),
        @abs(y),
        @floor(y),
        @ceil(x),
        @trunc(x),
        @round(x),
        @mulAdd(T, x, x, y),
        @min(x, y),
        @max(x, y),
        @rem(x, y),
        @mod(y, x),
        @floatFromInt(hide(@as(i128, -77))),
        @floatFromInt(hide(@as(u200, 999))),
    };
    for (all) |v| out.print("{d:.3} ", .{@as(f64, @floatCast(v))}) catch unreachable;
    say(.{
        x < y,
        @as(i128, @intFromFloat(x * 100)),
        @as(u7, @intFromFloat(x)),
        @as(i200, @intFromFloat(y * 100)),
        @as(f16, @floatCast(x)),
        @as(f80, @floatCast(y)) < 0,
        @as(f128, @floatCast(x)) > 1,
    });
}

fn vectors(comptime n: u32, comptime T: type) void {
    const V = @Vector(n, T);
    var lanes: [n]T = undefined;
    for (&lanes, 0..) |*lane, i| lane.* = std.math.lossyCast(T, hide(i * 7 % 13 + 1));
    const a: V = lanes;
    const b = std.simd.reverseOrder(a);
    const m = a < b;
    say(.{
        @reduce(.Max, @select(T, m, a, b)),
        @reduce(.Min, a),
        @reduce(.Or, m),
        @reduce(.Xor, m),
        std.simd.countTrues(m),
        std.simd.firstTrue(m),
        std.simd.interlace(.{ a, b })[n],
    });
    if (@typeInfo(T) == .int) {
        say(.{
            @reduce(.Add, a *% b),
            @reduce(.Xor, a *| b),
            @reduce(.Mul, a),
            @reduce(.Or, @divTrunc(a, b)),
            @reduce(.Max, @popCount(a)),
            @reduce(.Max, @clz(a)),
            @mulWithOverflow(a, b)[1],
            @reduce(.And, a -| b),
            @bitReverse(a)[1],
        });
    } else say(.{
        @as(f64, @floatCast(@reduce(.Add, @floor(@sqrt(a * b))))),
        @as(@Vector(n, i32), @intFromFloat(@mulAdd(V, a, b, a))),
    });
}

const Packed = packed struct { a: u3, b: i41, c: bool, d: enum(u2) { x, y, z }, e: f16, f: u70 };
const Pair = extern struct { a: f32, b: f32, c: i64 };
export fn byValue(p: Pair, q: Pair, r: c_longdouble) callconv(.c) Pair {
    return .{ .a = p.a + q.b, .b = @floatCast(r), .c = p.c * q.c };
}

const Code = enum(u8) { add, twice, loop, stop };
fn interpret(code: []const Code) u32 {
    var pc: usize = 0;
    var sum: u32 = 0;
    step: switch (code[0]) {
        .add => {
            sum += 3;
            pc += 1;
            continue :step code[pc];
        },
        .twice => {
            sum *= 2;
            pc += 1;
            continue :step code[pc];
        },
        .loop => {
            pc = if (sum < 1000) 0 else pc + 1;
            continue :step code[pc];
        },
        .stop => return sum,
    }
}

fn count(n: u32, sum: u64) u64 {
    return if (n == 0) sum else @call(.always_tail, count, .{ n - 1, sum + n });
}

threadlocal var mine: u32 = 5;
var shared: std.atomic.Value(u64) = .init(0);
fn work(n: u32) void {
    mine += n;
    for (0..1000) |_| _ = shared.fetchAdd(mine, .monotonic);
}

fn fails(n: u32) !u32 {
    errdefer say(.{n});
    return if (n > 2) error.TooLarge else try fails(n + 1);
}

pub fn main() !void {
    const gpa = std.heap.smp_allocator;
    inline for (.{ u5, i8, i24, u32, i33, u64, i65, u128, i128, i200, u256 }) |T| ints(T);
    inline for (.{ f16, f32, f64, f80, f128 }) |T| floats(T);
    inline for (.{
        .{ 3, u5 },
        .{ 16, u8 },
        .{ 33, i16 },
        .{ 8, i32 },
        .{ 5, u64 },
        .{ 2, i128 },
        .{ 8, f16 },
        .{ 7, f32 },
        .{ 4, f64 },
        .{ 2, f80 },
        .{ 3, f128 },
    }) |s| vectors(s[0], s[1]);
    var p = hide(Packed{ .a = 5, .b = -99999, .c = true, .d = .z, .e = 1.5, .f = 1 << 68 });
    p.b *= 3;
    p.f += p.a;
    say(.{
        p,
        byValue(hide(Pair{ .a = 1, .b = 2, .c = 3 }), .{ .a = 4, .b = 5, .c = 6 }, 2.5),
        interpret(hide(@as([]const Code, &.{ .add, .twice, .loop, .stop }))),
        count(hide(@as(u32, 1000000)), 0),
        fails(0),
    });
    var threads: [3]std.Thread = undefined;
    for (&threads, 0..) |*t, i| t.* = try std.Thread.spawn(.{}, work, .{@as(u32, @intCast(i))});
    for (threads) |t| t.join();
    var real: f32 = 1;
    var small: i8 = -3;
    @prefetch(&real, .{ .rw = .write });
    say(.{
        shared.load(.acquire),
        mine,
        @atomicRmw(f32, &real, .Max, 2.5, .seq_cst),
        @atomicRmw(i8, &small, .Nand, 6, .acq_rel),
        @cmpxchgStrong(i8, &small, 0, 1, .seq_cst, .monotonic),
        real,
        @returnAddress() != 0,
        @frameAddress() != 0,
    });
    const Item = struct { name: []const u8, sizes: []const f64, kind: Code, extra: ?i64 = null };
    const parsed = try std.json.parseFromSlice(Item, gpa, "{\"name\":\"\\u00e9\",\"sizes\":[1,2.5e-3],\"kind\":\"loop\"}", .{});
    defer parsed.deinit();
    try out.print("{f}\n", .{std.json.fmt(parsed.value, .{})});
    var random = std.Random.DefaultPrng.init(42);
    var list: std.ArrayList(u32) = .empty;
    var map = std.AutoHashMap(u32, u32).init(gpa);
    for (0..2000) |_| try list.append(gpa, random.random().uintLessThan(u32, 500));
    for (list.items) |x| (try map.getOrPutValue(x, 0)).value_ptr.* += 1;
    std.mem.sortUnstable(u32, list.items, {}, std.sort.desc(u32));
    const bytes = std.mem.sliceAsBytes(list.items);
    var digest: [32]u8 = undefined;
    std.crypto.hash.Blake3.hash(bytes, &digest, .{});
    const keys = try std.crypto.sign.Ed25519.KeyPair.generateDeterministic(digest);
    const signature = try keys.sign(bytes, null);
    try signature.verify(bytes, keys.public_key);
    var tag: [16]u8 = undefined;
    std.crypto.aead.aes_gcm.Aes256Gcm.encrypt(bytes, &tag, bytes, "", digest[0..12].*, digest);
    say(.{
        map.count(),
        signature.toBytes()[0..8],
        tag,
        std.hash.Wyhash.hash(0, bytes),
        std.hash.XxHash3.hash(0, bytes),
        std.hash.Crc32.hash(bytes),
        std.unicode.utf8ValidateSlice(bytes),
        try std.fmt.parseFloat(f64, "1.25e-7"),
    });
    var big = try std.math.big.int.Managed.initSet(gpa, 3);
    try big.pow(&big, 300);
    try out.print("{s}\n", .{try big.toString(gpa, 10, .lower)});
    _ = std.os.linux.write(1, out.buffered().ptr, out.buffered().len);
}
