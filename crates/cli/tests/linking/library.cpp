// A shared library whose symbols the program in library_user.cpp reads, changes and replaces.
#include <stdexcept>

int shared_variable = 1;
thread_local int per_thread = 2;
static thread_local int own_per_thread[2] = {3, 4};
__attribute__((visibility("hidden"))) int concealed = 5;

int replaced() { return 0; }
int (*const table[])() = {replaced};
int (*address_of_replaced(int index))() { return table[index]; }

int sum(int index) {
    return shared_variable + per_thread + own_per_thread[index]++ + concealed++ + replaced();
}

void fail() { throw std::range_error("from the library"); }

bool catches(void (*callback)()) {
    try {
        callback();
    } catch (const std::logic_error &) {
        return true;
    }
    return false;
}
