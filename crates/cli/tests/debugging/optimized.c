// `look` stops the debugger, which then reads the variables of the callers.
volatile int sink;
struct pair { int low; long long high; };

__attribute__((noinline)) void look(void) { sink++; }
__attribute__((noinline)) void escape(int *address) { *address += 10; sink++; }

static inline int inner(int depth, int base) {
    int product = depth * base;
    look();
    return product + depth;
}

__attribute__((noinline)) int outer(int count, int unused, double ratio) {
    struct pair pair = {count + 1, 5000000000LL * count};
    int constant = -42, folded = count + 100, kept = 5;
    escape(&kept);
    int total = 0;
    for (int i = 0; i < count; i++)
        total += inner(i + 2, sink);
    return total + pair.low + (int)(pair.high >> sink) + (int)(ratio * total) + kept;
}

int main(void) {
    sink = outer(3, 1234, 0.5);
    return 0;
}
