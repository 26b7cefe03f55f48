#include "check.h"

extern int counter[2], second;
extern const int distance;
int before(int), next(int), also_next(int), sum(void);
void *address_of_next(void);
int *address_of_second(void);

int main(void) {
    second = 200;
    CHECK(sum() == 233 && counter[0] == 233);
    CHECK(before(1) == 2 && also_next(2) == 3);
    CHECK(address_of_next() == (void *)next && address_of_second() == &counter[1]);
    CHECK((const char *)&distance + distance == (const char *)next);
    return 0;
}
