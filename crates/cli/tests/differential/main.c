// Runs the cases of a generated module, and prints the bytes of each result on a line of its own.
// Every operand and result ends where a page without access starts, so touching one byte too many is fatal.
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_BUFFERS = 16 };

struct test_case {
    void (*run)(unsigned char **buffers);
    // For each round, the first contents of every buffer. Buffer 0 is the result.
    const unsigned char *data;
    const int *sizes;
    int buffers, rounds;
};

extern const struct test_case cases[];
extern const int case_count;

int main(void) {
    long page = sysconf(_SC_PAGESIZE);
    unsigned char *ends[MAX_BUFFERS], *buffers[MAX_BUFFERS];
    for (int i = 0; i < MAX_BUFFERS; i++) {
        unsigned char *pages = mmap(0, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (pages == MAP_FAILED || mprotect(pages + page, page, PROT_NONE)) return 1;
        ends[i] = pages + page;
    }
    for (const struct test_case *c = cases; c < cases + case_count; c++) {
        const unsigned char *data = c->data;
        for (int round = 0; round < c->rounds; round++) {
            for (int i = 0; i < c->buffers; data += c->sizes[i++])
                buffers[i] = memcpy(ends[i] - c->sizes[i], data, c->sizes[i]);
            c->run(buffers);
            for (int i = c->sizes[0]; i > 0; i--) printf("%02x", buffers[0][i - 1]);
            putchar('\n');
        }
        fflush(stdout);
    }
}
