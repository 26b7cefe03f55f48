// Rust's enums are variant parts, some with the discriminant in a niche.
#![no_std]
#![no_main]
#![allow(dead_code)]

enum Shape { Empty, Circle(u32), Box { width: i16, height: i16 } }

#[inline(never)]
fn look(shape: Shape, maybe: Option<&u8>, nothing: Option<&u8>, text: &str, pair: (u8, i64)) -> i32 {
    let circle = Shape::Circle(7);
    let wide: u128 = 1 << 100;
    core::hint::black_box((&shape, maybe, nothing, text, pair, &circle, wide)); // STOP look
    0
}

#[unsafe(no_mangle)]
extern "C" fn main() -> i32 {
    look(Shape::Box { width: -2, height: 3 }, Some(&9), None, "text", (1, -5))
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
