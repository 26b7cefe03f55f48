//! Builds a function, compiles it into memory and calls it.

#![expect(unsafe_code, reason = "it calls generated code")]

use subzero_codegen::Error;
use subzero_codegen::builder::{Module, Signature, Type};
use subzero_codegen::jit::Jit;

fn main() -> Result<(), Error> {
    let mut module = Module::new();
    let mut f = module.define_function("multiply_add", &Signature::new(&[Type::I64; 3], Type::I64));
    let (a, b, c) = (f.parameter(0), f.parameter(1), f.parameter(2));
    let product = f.mul(a, b);
    let sum = f.add(product, c);
    f.ret(sum);

    let code = Jit::new()?.add(&module)?;
    // SAFETY: this is the signature from above, and `code` outlives the call.
    let multiply_add = unsafe { code.function::<extern "C" fn(i64, i64, i64) -> i64>("multiply_add")? };
    assert_eq!(multiply_add(6, 7, 8), 50);
    Ok(())
}
