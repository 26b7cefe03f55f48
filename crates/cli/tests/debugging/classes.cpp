namespace geometry {
enum class Kind : unsigned char { round = 200, square };
struct Named { const char *name = "shape"; };
struct Shape : virtual Named {
    static int made;
    static constexpr int sides = -4;
    Kind kind = Kind::square;
    virtual int area() const { return 0; }
};
int Shape::made = 3;
template <class T, int N> struct Box : Shape {
    struct Corner { T x, y; } corners[N] = {{1, 2}, {3, 4}};
    int area() const override {
        T width = corners[1].x - corners[0].x;
        return width * 5; // STOP area
    }
};
inline namespace v2 { int version = 2; }
}

using namespace geometry;

int measure(const Shape &shape, Kind Shape::*member) {
    auto twice = [&](int by) {
        return shape.area() * by;
    };
    return twice(2) + int(shape.*member);
}

int main() {
    Box<long, 2> box;
    return measure(box, &Shape::kind) == 0;
}
