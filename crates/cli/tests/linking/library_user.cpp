#include <stdexcept>

#include "check.h"

extern int shared_variable;
extern thread_local int per_thread;
int sum(int index);
int (*address_of_replaced(int index))();
void fail();
bool catches(void (*callback)());

int replaced() { return 1000; }

int main() {
    shared_variable += 10;
    per_thread += 100;
    CHECK(sum(1) == 11 + 102 + 4 + 5 + 1000);
    CHECK(sum(1) == 11 + 102 + 5 + 6 + 1000);
    CHECK(address_of_replaced(0) == replaced);
    CHECK(catches([] { throw std::out_of_range("from the program"); }));
    try {
        fail();
    } catch (const std::runtime_error &) {
        return 0;
    }
    return 1;
}
