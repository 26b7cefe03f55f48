# A tour of Crystal's standard library, for scripts/front-ends. It prints the same on every run.
require "json"
require "csv"
require "base64"
require "bit_array"
require "complex"
require "uri"
require "crypto/bcrypt"
require "levenshtein"
require "option_parser"
require "string_scanner"

struct Item
  include JSON::Serializable
  property name : String, tags : Array(String), price : Float64?, count : Int64
end

abstract class Shape
  abstract def area
end

class Circle < Shape
  def initialize(@r : Float32); end

def area
    Math::PI * @r ** 2
  end
end

class Square < Shape
  def initialize(@s : Int32); end

def area
    @s * @s
  end
end

@[Flags]
enum Mode
  Read; Write; Run
end

lib LibC
  fun qsort(base : Void*, n : SizeT, size : SizeT, f : (Void*, Void*) -> Int32)
end

one = ARGV.size + 1
item = Item.from_json(%({"name":"é","tags":["a","b"],"price":2.5e-3,"count":12345678901}))
puts item.to_pretty_json, JSON.parse("[1,{\"a\":null}]")[1], CSV.parse("a,b\n1,\"2,3\""),
  Base64.encode("hello world" * 3)
rng = Random.new(42)
data = Array.new(500) { rng.rand(1000) }
p data.sort.uniq.each_slice(50).map(&.sum).to_a, data.tally.max_by(&.[1]), data.to_set.size,
  Deque.new(data).tap(&.rotate!(7)).first(3), [1, 2, 3].permutations
LibC.qsort(data.to_unsafe.as(Void*), 500, 4, ->(a, b) { a.as(Int32*).value <=> b.as(Int32*).value })
p data.first(4), LibC.div(17, 5), [Circle.new(2), Square.new(3)].map(&.area), Mode::Read | Mode::Run,
  {a: 1, b: "x"}, StaticArray(Int16, 40).new(&.to_i16).sum
{% for t in [Float32, Float64] %}
  x = {{t}}.new(1.7 * one)
  p [Math.sin(x), Math.cos(x), Math.exp(x), Math.exp2(x), Math.log(x), Math.log2(x), Math.log10(x), Math.sqrt(x),
      Math.gamma(x), Math.hypot(x, x), x ** x, x ** 5, x.floor, x.ceil, x.round, x.round(:ties_away), x.trunc,
      x % 0.3, Math.copysign(x, -x), Math.min(x, x * 2), Math.max(x, x * 2)].map(&.round(5))
  p x.to_i128, (x * 1e18).to_u64, Math.frexp(x), x.next_float
{% end %}
{% for t in [Int8, UInt8, Int16, UInt16, Int32, UInt32, Int64, UInt64, Int128, UInt128] %}
  n = {{t}}.new(100 + one)
  p({n.popcount, n.leading_zeros_count, n.trailing_zeros_count, n // 7, n % 7, n &* n &* n, n >> 2,
      n.gcd({{t}}.new(6)), n.to_f32, n.to_s(3), (n * n * n * n * n * n * n * n * n * n rescue "overflow")})
{% end %}
p Complex.new(1.5, one).abs.round(6), BitArray.new(70).tap(&.toggle(3..66)).count(true),
  URI.parse("http://a.b:80/c?d=e%20f").query_params, Levenshtein.distance("kitten", "sitting")
p "2024-02-29 x".match(/(\d+)-(?<m>\d+)/).try(&.["m"]), "Straße".upcase, "a,b".gsub(/\w/) { |s| s.succ },
  "%08.3f %x %e" % {3.14159, 255, 1e-7}, "1.25e10".to_f, 1234567.format, "añb".to_utf16,
  StringScanner.new("ab 12").scan(/\w+/)
p Time.utc(2024, 2, 29) + 400.days, Time.parse_utc("2020-05-05", "%F").day_of_week,
  Path["/a/b/../c.txt"].normalize, Crypto::Bcrypt.new("password".to_slice, Bytes.new(16, 1), 4).to_s
OptionParser.parse(["-n", "3"]) { |o| o.on("-n N", "count") { |v| puts v } }
io = IO::Memory.new
io.write_bytes(0x01020304, IO::ByteFormat::BigEndian)
io.write_bytes(1.5)
p io.to_slice.hexstring
atom = Atomic(Int32).new(1)
atom.add(4)
atom.max(9)
atom.nand(3)
p atom.compare_and_set(-2, 7), atom.swap(1)
a, b, lock = Channel(Int32).new, Channel(String).new(2), Mutex.new
spawn { 3.times { |i| lock.synchronize { a.send i } } }
spawn { sleep 1.millisecond; b.send "late" }
4.times do
  select
  when i = a.receive then p i
  when s = b.receive then p s
  end
end
begin
  data[one + 600]
rescue e : IndexError | KeyError
  p e.message, e.backtrace.empty?
ensure
  GC.collect
  p data.sum
end
