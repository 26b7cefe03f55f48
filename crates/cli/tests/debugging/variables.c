// Each `STOP` is a line at which the test of the same name looks at variables.
#include <stdarg.h>
#include <stdbool.h>

enum color { RED = -1, GREEN = 200 };
typedef struct node {
    struct node *next;
    int value;
    unsigned low : 3, high : 9;
    union { float real; char bytes[4]; };
} node;

node last = {0, 2, 5, 300, {1.5f}};
node first = {&last, 1};
static short table[2][3] = {{1, 2, 3}, {4, 5, 6}};
_Thread_local long per_thread = 77;
int shadowed = 1;
volatile int sink;

static int scale(int factor, double ratio, node copy, const char *text) {
    static int calls = 40;
    enum color color = GREEN;
    long long wide = 0x123456789abLL * factor;
    bool is_big = factor > 2;
    calls++;
    {
        int shadowed = 2;
        sink = shadowed; // STOP block
    }
    int squares[factor];
    for (int i = 0; i < factor; i++)
        squares[i] = i * i;
    sink = table[1][2] + per_thread; // STOP body
    return squares[factor - 1] + color + is_big + (int)wide + ratio + copy.value + text[0];
}

static int aligned(int count, ...) {
    _Alignas(64) int strict = 64 + count;
    sink = strict; // STOP aligned
    return 9;
}

int main(void) {
    int result = scale(4, 0.25, last, "text");
    result += aligned(1, 2);
    return result == 0;
}
