// Virtual calls through thunks, member pointers, and objects with static or thread storage.
#include "check.h"

struct Named {
    virtual int name() const { return 1; }
    virtual ~Named() {}
};

struct Sized {
    int size = 20;
    virtual int scaled(int factor) const = 0;
};

struct Box : virtual Named, Sized {
    int name() const override { return 2; }
    int scaled(int factor) const override { return size * factor + name(); }
};

struct Counted {
    static inline int instances;
    int serial = ++instances;
};

Counted global;
thread_local Counted per_thread;

template <int> int once() {
    static Counted local;
    return local.serial;
}

int main() {
    Box box;
    Sized *sized = HIDE(Sized *, &box);
    Named *named = HIDE(Named *, &box);
    CHECK(sized->scaled(2) == 42 && named->name() == 2 && dynamic_cast<Sized *>(named) == sized);
    int (Sized::*volatile member)(int) const = &Sized::scaled;
    CHECK((sized->*member)(3) == 62);
    CHECK(global.serial == 1 && once<0>() == 2 && once<1>() == 3 && once<0>() == 2 && per_thread.serial == 4);
}
