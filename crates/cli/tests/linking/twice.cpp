// Compiled twice into one program, so that the linker must drop one copy of each inline definition.
#include "check.h"

extern int constructions;

struct Failure {
    int code;
    virtual ~Failure() {}
};

inline int serial = ++constructions;

inline int &counter() {
    static int count;
    return count;
}

template <typename Caught> int attempt(int code) {
    try {
        Failure failure;
        failure.code = code;
        throw failure;
    } catch (Caught &caught) {
        return caught.code + ++counter();
    }
}

#ifdef FIRST
int constructions;
int second();

int main() {
    CHECK(constructions == 1 && serial == 1);
    CHECK(attempt<Failure>(10) == 11);
    CHECK(second() == 23);
}
#else
int second() { return attempt<Failure>(20) + serial; }
#endif
