// levels: O0 O1 O2
// Loops whose addresses and exit tests are rewritten still visit the same elements.
#define EXPECT(condition) if (!(condition)) return __LINE__
#define OPAQUE __attribute__((noinline))

struct Point { int x, y, z; };
static struct Point points[40];
static int cells[200];

OPAQUE int sum_range(const struct Point *from, long first, long end) {
  int sum = 0;
  for (long i = first; i != end; i++) sum = sum * 3 + from[i].x - from[i + 1].z;
  return sum;
}

OPAQUE long find_backwards(const struct Point *from, long last, int wanted) {
  while (from[last].y != wanted) last--;
  return last;
}

OPAQUE void spread(int *to, const struct Point *from, long count) {
  for (long i = 0; i < count; i++) to[5 * i + 2] = from[count - i].y;
}

OPAQUE int two_counters(const volatile int *from, unsigned long at, unsigned long round, unsigned long end) {
  int sum = 0;
  do sum = sum * 2 + from[at++]; while (++round != end);
  return sum;
}

OPAQUE int count_down(const volatile int *from, unsigned count) {
  int sum = 0;
  while (count--) sum += *from++;
  return sum;
}

int main(void) {
  for (int i = 0; i < 40; i++) points[i] = (struct Point){5 * i, 100 + i, i};
  volatile long two = 2, five = 5;
  EXPECT(sum_range(points, two, five) == 7 * 9 + 11 * 3 + 15 && sum_range(points + 4, -two, 1) == 111);
  EXPECT(find_backwards(points, 30 + five, 107) == 7);
  spread(cells, points, five + 6);
  EXPECT(cells[2] == 111 && cells[7] == 110 && cells[52] == 101 && cells[57] == 0);
  EXPECT(two_counters(cells, two, -two, 4) == 111 * 32 + 110);
  EXPECT(count_down(cells, five + 3) == 221 && count_down(cells, two - 2) == 0);
  return 0;
}
