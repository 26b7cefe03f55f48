//! A vector kernel: scales the bytes of an image by a gain, eight at a time, and saturates them.

#![expect(unsafe_code, reason = "it calls generated code")]

use subzero_codegen::Error;
use subzero_codegen::builder::{Condition, Module, Signature, Type};
use subzero_codegen::jit::Jit;

/// The pixels, their count (a multiple of 8), and the gain in 256ths, below 32,768.
type Kernel = unsafe extern "C" fn(*mut u8, i32, u16);

fn build() -> Module {
    let (bytes, words) = (Type::I8.vector(16), Type::I16.vector(8));
    let mut module = Module::new();
    let mut f =
        module.define_function("brighten", &Signature::new(&[Type::PTR, Type::I32, Type::I16], Type::VOID));
    let (pixels, count, gain) = (f.parameter(0), f.parameter(1), f.parameter(2));
    let (gains, start) = (f.splat(gain, 8), f.int(Type::I32, 0));
    let (entry, test, round, done) = (f.current_block(), f.new_block(), f.new_block(), f.new_block());
    f.jump(test);

    f.switch_to(test);
    let index = f.phi(Type::I32);
    let has_more = f.icmp(Condition::Slt, index, count);
    f.branch(has_more, round, done);

    f.switch_to(round);
    let address = f.element(Type::I8, pixels, index);
    let (loaded, zeros) = (f.load_low(bytes, address, 8), f.int(bytes, 0));
    // With a zero before each byte, each word is 256 times its pixel.
    let spread = f.shuffle(zeros, loaded, &[0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23]);
    let raised = f.bitcast(words, spread);
    let scaled = f.umul_high(raised, gains);
    let packed = f.pack_unsigned(scaled, scaled);
    f.store_low(address, packed, 8);
    let step = f.int(Type::I32, 8);
    let next = f.add(index, step);
    f.jump(test);
    f.add_phi_input(index, entry, start);
    f.add_phi_input(index, round, next);

    f.switch_to(done);
    f.ret_void();
    module
}

fn main() -> Result<(), Error> {
    const GAIN: u16 = 400;
    let mut pixels: Vec<u8> = (0..=255).collect();
    let expected: Vec<u8> =
        pixels.iter().map(|&pixel| (u32::from(pixel) * u32::from(GAIN) / 256).min(255) as u8).collect();

    let code = Jit::new()?.add(&build())?;
    // SAFETY: the signature is that of `build`, and the kernel stays within `pixels`.
    unsafe { code.function::<Kernel>("brighten")?(pixels.as_mut_ptr(), pixels.len() as i32, GAIN) };
    assert_eq!(pixels, expected);
    Ok(())
}
