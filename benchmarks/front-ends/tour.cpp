// A tour of C++'s standard library, for scripts/front-ends. It prints the same on every run.
#include <algorithm>
#include <any>
#include <atomic>
#include <bit>
#include <bitset>
#include <charconv>
#include <chrono>
#include <complex>
#include <cstring>
#include <deque>
#include <filesystem>
#include <functional>
#include <future>
#include <iomanip>
#include <iostream>
#include <map>
#include <memory>
#include <memory_resource>
#include <numeric>
#include <random>
#include <ranges>
#include <regex>
#include <sstream>
#include <unordered_map>
#include <valarray>
#include <variant>
using namespace std;
struct A {
  virtual ~A() = default;
  virtual int f() { return 1; }
  int a = 1;
};
struct B : virtual A {
  int f() override { return 2; }
};
struct C : virtual A {
  virtual int g(int x) { return x + a; }
};
struct D : B, C {
  int g(int x) override { return x * 2; }
};
struct Bits {
  unsigned a : 3;
  long b : 41;
  bool c : 1;
  char d[3];
};
thread_local string mine = "mine";
template <class T> [[gnu::noinline]] void floats(T x) {
  for (T y : {sin(x) + cos(x),
              tan(x),
              asin(x / 4),
              atan2(x, T(2)),
              exp(x),
              exp2(x),
              log(x),
              log10(x),
              pow(x, x),
              pow(T(10), x),
              floor(x),
              round(x),
              nearbyint(x),
              fmod(x, T(.3)),
              fma(x, x, x),
              ldexp(x, 3),
              fmax(x, T(1)),
              sinh(x),
              modf(x, &x),
              T(lround(x)),
              T(llrint(x)),
              lerp(x, T(3), T(.2)),
              abs(exp(complex<T>(x, 1)) / complex<T>(2, x)),
              T(fpclassify(x))})
    cout << setprecision(6) << y << ' ';
  int e;
  cout << frexp(x, &e) << e << '\n';
}
template <class T> [[gnu::noinline]] void loops(const vector<int> &from) {
  vector<T> v(from.begin(), from.end()), w(v.size());
  transform(v.begin(), v.end(), v.rbegin(), w.begin(), [](T a, T b) { return a > b ? T(a - b) : T(a / 3 + b); });
  int last = -1;
  for (int i = 0; i < int(w.size()); i++)
    if (w[i] > 100)
      last = i;
  T kept = 0;
  for (T x : w)
    if (x < 50)
      kept = x;
  cout << +accumulate(w.begin(), w.end(), 0.0) << ' ' << +*max_element(w.begin(), w.end()) << ' '
       << count(v.begin(), v.end(), T(7)) << ' ' << find(w.begin(), w.end(), T(9)) - w.begin() << ' ' << last << ' '
       << +kept << ' ' << +ranges::min(v) << '\n';
}
int main(int argc, char **) {
  floats(1.7f * argc), floats(1.7 * argc), floats(1.7L * argc);
  mt19937_64 rng(42);
  vector<int> data(500);
  for (int &x : data)
    x = rng() % 127;
  loops<signed char>(data), loops<unsigned short>(data), loops<int>(data), loops<unsigned long>(data),
      loops<float>(data), loops<double>(data);
  cout << normal_distribution<>()(rng) << ' ' << poisson_distribution<>(30)(rng) << ' '
       << uniform_int_distribution<long>(0, 1e15)(rng) << '\n';
  unordered_map<string, deque<int>> groups;
  for (int x : data | views::filter([](int x) { return x % 3; }) | views::reverse)
    groups[to_string(x % 10)].push_front(x);
  for (auto &[k, v] : map(groups.begin(), groups.end()))
    ranges::stable_sort(v), cout << k << ':' << v[v.size() / 2] << ' ';
  cout << regex_replace("2024-02-29 x", regex(R"((\d+)-(\d+))"), "$2/$1")
       << filesystem::path("/a/b/../c.txt").lexically_normal() << '\n';
  variant<int, string, double> v = "text";
  any a = 2.5;
  visit([](auto &x) { cout << x; }, v);
  cout << any_cast<double>(a) << bitset<70>(rng()).flip().count() << rotl(rng(), 9) << countl_zero(rng())
       << bit_ceil(777u * argc) << gcd(1071 * argc, 462) << '\n';
  valarray<double> va(1.5, 100);
  va[slice(0, 30, 3)] = 2;
  cout << (sqrt(va) * va).sum() << ' '
       << int(chrono::year_month_day(chrono::sys_days(chrono::days(20000 * argc))).year()) << '\n';
  atomic<long> total;
  atomic<shared_ptr<int>> shared(make_shared<int>(4));
  vector<future<size_t>> jobs;
  for (int i = 0; i < 4; i++)
    jobs.push_back(async(launch::async, [&, i] {
      total += i * *shared.load();
      mine += "x";
      if (i == 3)
        throw runtime_error("three");
      return mine.size();
    }));
  for (auto &job : jobs)
    try {
      cout << job.get();
    } catch (const exception &e) {
      cout << e.what();
    }
  unique_ptr<A> p = make_unique<D>();
  int (C::*m)(int) = &C::g;
  cout << total << (dynamic_cast<C &>(*p).*m)(4) << typeid(D).name() << '\n';
  Bits b{5, -77L * argc, true, "ab"}, c;
  memcpy(&c, &b, sizeof b);
  swap(b, c);
  unsigned _BitInt(200) big = rng();
  big = big * big * big / 1000003;
  __int128 w = __int128(rng()) * -977 / 13;
  char text[64];
  *to_chars(text, text + 63, 0.1 * argc).ptr = 0;
  _Float16 h = argc * 1.5f;
  __float128 q = argc;
  cout << c.b << ' ' << (unsigned long)(big >> 70) << ' ' << double(w) << text << float(h * h) << double(q / 3)
       << '\n';
}
