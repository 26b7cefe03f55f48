// A tour of Phobos, for scripts/front-ends. It prints the same on every run.
import core.atomic, core.bitop, core.checkedint, core.int128, core.simd, core.stdc.stdarg, core.sync.mutex,
        core.thread, core.vararg;
import std.algorithm, std.array, std.base64, std.bigint, std.bitmanip, std.complex, std.container, std.conv,
        std.csv, std.datetime;
import std.digest.crc, std.digest.md, std.digest.sha, std.digest.murmurhash, std.exception, std.format, std.json,
        std.math, std.mathspecial, std.numeric;
import std.parallelism, std.random, std.range, std.regex, std.stdio, std.string, std.sumtype, std.typecons,
        std.uni, std.utf, std.uuid, std.variant, std.int128;

int perThread = 3;
shared long total;
static this() { perThread++; }
shared static ~this() { writeln("bye"); }
struct Noisy { int id; this(this) { id += 100; } ~this() { if (id) write("~", id, " "); } }
class Base { int f(int x) { return x; } }
interface Named { string name(); }
final class Derived : Base, Named {
    override int f(int x) { return super.f(x) * 2; }
    string name() { return "derived"; }
}
extern (C++) class Cxx { int get() { return 9; } }

double dVariadic(...) {
    double sum = 0;
    foreach (type; _arguments) sum += type == typeid(int) ? va_arg!int(_argptr) : va_arg!double(_argptr);
    return sum;
}

extern (C) real cVariadic(int count, ...) {
    va_list list;
    va_start(list, count);
    scope (exit) va_end(list);
    real sum = 0;
    while (count--) sum += va_arg!real(list);
    return sum;
}

int dmdAsm(int x) {
    int r;
    asm { mov EAX, x; lea EAX, [RAX + RAX * 2]; cmp EAX, 5; jg L1; neg EAX; L1: mov r, EAX; }
    return r;
}
int nakedAsm(int x) { asm { naked; lea EAX, [RDI + 7]; ret; } }
int gccAsm(int x) { int r; asm { "leal 1(%1), %0" : "=r" (r) : "r" (x); } return r; }

void floats(T)(T x) {
    writefln("%(%.6g %)", [sin(x), cos(x), tan(x), asin(x / 4), atan2(x, T(2)), exp(x), exp2(x), expm1(x), log(x),
            log2(x), log10(x), log1p(x), sqrt(x), cbrt(x), pow(x, x), pow(x, 5), floor(x), ceil(x), round(x),
            trunc(x), rint(x), nearbyint(x), fmod(x, 0.3), x % 0.7, hypot(x, x), sinh(x), fma(x, x, x), ldexp(x, 3),
            fmax(x, 1), fmin(x, 1), copysign(x, -1.0), nextUp(x), gamma(x), erf(x), poly(x, [T(1), 2, 3]), lrint(x),
            lround(x), cast(ulong) (x * 1e18), ilogb(x)]);
    auto z = complex(x, 1);
    writefln("%.5f %.5f", z * z / (z + 1), std.complex.sqrt(z) ^^ 3);
}

void main(string[] args) {
    floats(1.7f * args.length);
    floats(1.7 * args.length);
    floats(1.7L * args.length);
    {
        FloatingPointControl control;
        control.rounding = FloatingPointControl.roundUp;
        writeln(rint(1.2 * args.length));
        resetIeeeFlags();
        writeln(ieeeFlags.divByZero);
    }
    auto rng = Mt19937(42);
    auto data = iota(500).map!(_ => uniform(0, 1000, rng)).array;
    writeln(data.dup.sort.uniq.chunks(50).map!sum, data.dup.sort!("a > b", SwapStrategy.stable).take(5),
            data.maxIndex, levenshteinDistance("kitten", "sitting"));
    auto tree = redBlackTree(data);
    auto heap = heapify(data.dup);
    auto list = DList!int(data[0 .. 5]);
    Array!int arr = data[0 .. 9];
    writeln(tree.upperBound(980), heap.take(3), list[], arr[].retro,
            zip(data, data.drop(1)).count!(p => p[0] < p[1]), cartesianProduct([1, 2], "ab"));
    int[] sums = new int[500];
    sums[] = data[] * 3 + data[] / 7;
    float[] fs = data.to!(float[]);
    fs[] *= 0.5f;
    writeln(sums.sum, " ", fs.sum, " ", dotProduct(fs, fs) > 0);
    writeln("2024-02-29 and 1999-12-31".matchAll(regex(`(\d+)-(\d+)-(?P<d>\d+)`)).map!(m => m["d"]),
            "a  b c".replaceAll(regex(`\s+`), "_"));
    auto json = parseJSON(`{"a":[1,2.5,"x",null,{"b":true}],"c":"\u00e9"}`);
    json["d"] = 7;
    writeln(json.toString);
    writeln(csvReader!(Tuple!(string, int, double))("a,1,2.5\nb,2,3.5").map!(r => r[1] * r[2]).sum);
    auto bytes = cast(ubyte[]) data;
    writeln(md5Of(bytes).toHexString, sha1Of(bytes).toHexString, sha256Of(bytes).toHexString,
            sha512Of(bytes).toHexString, crc32Of(bytes), digest!(MurmurHash3!128)(bytes),
            Base64.encode(bytes[0 .. 20]), sha1UUID("x"));
    writeln(BigInt(3) ^^ 200 / BigInt("123456789012345678901234567890"), " ",
            powmod(BigInt(5), BigInt(1000), BigInt(1000003)), " ", (Int128(1L) << 100) / Int128(12345L));
    writeln(Date(2024, 2, 29) + 400.days, " ", DateTime(2000, 1, 1, 12, 0, 0).dayOfWeek, " ", 98765.seconds, " ",
            SysTime(DateTime(2020, 5, 5), UTC()).toISOExtString);
    writeln("Straße ǅ".toUpper, "é".normalize!NFD.length, "añb".toUTF16.length,
            "noe\u0308l".byGrapheme.walkLength, " a b ".strip.center(9, '*'),
            format("%,d %a %10.3e %b", 1234567, 0.1, 1e-7, 77));
    Variant v = 3;
    v += 4.5;
    SumType!(int, string, double[]) s = "hi";
    Nullable!int none;
    auto counted = refCounted(5);
    writeln(v, s.match!((int i) => 1, (string t) => 2, _ => 3), none, tuple(1, "a", 2.5),
            fft([1.0, 2, 3, 4, 5, 6, 7, 8])[1].re.round, gcd(1071, 462));
    auto bits = BitArray([true, false, true]);
    bits ~= true;
    writeln(bits, std.bitmanip.nativeToBigEndian(0x01020304), bsr(data[0]), bsf(data[1]), popcnt(data[2]),
            bswap(data[3]), bitswap(data[4]), rol(cast(uint) data[5], 29));
    bool over;
    writeln(muls(long.max, cast(long) data[0], over), over, addu(uint.max, cast(uint) data[0], over));
    float4 a = [1, 2, 3, 4];
    int4 b = data[0];
    ubyte16 c = 7;
    a = a * a + 1;
    b = b + b;
    c = c - cast(ubyte16) b;
    writeln(a.array, b.array, c.array);
    auto lock = new Mutex;
    int guarded;
    foreach (i; parallel(iota(100))) { total.atomicOp!"+="(i * perThread); synchronized (lock) guarded++; }
    shared Cent wide;
    cas(&wide, Cent(0, 0), Cent(1, 2));
    writeln(total.atomicLoad, " ", guarded, " ", wide.atomicLoad.hi, " ", taskPool.reduce!"a + b"(data));
    try {
        Noisy n = Noisy(1);
        auto m = n;
        scope (failure) write("failed ");
        try enforce(false, "first");
        finally throw new Exception("second");
    } catch (Exception e) writeln(e.msg, e.next.msg);
    try writeln(data[args.length + 600]); catch (Error e) writeln("range");
    Base base = new Derived;
    writeln(base.f(4), (cast(Named) base).name, typeid(base), (new Cxx).get, dVariadic(1, 2.5),
            cVariadic(2, 1.5L, 2.0L), dmdAsm(4), nakedAsm(1), gccAsm(2));
    switch (args.length.text) {
        case "0": writeln("zero"); break;
        case "1": writeln("one"); goto default;
        default: writeln("other");
    }
}
