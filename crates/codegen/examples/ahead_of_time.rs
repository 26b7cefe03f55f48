//! Makes an AArch64 object on any host. Given a path, it writes the object there, for a linker:
//! `aarch64-linux-gnu-gcc hello.o`.

use object::{Architecture, Object, ObjectSymbol};
use subzero_codegen::Options;
use subzero_codegen::builder::{Data, Module, Signature, Type};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut module = Module::new();
    let printf = module.declare_function("printf", &Signature::new(&[Type::PTR], Type::I32).variadic());
    let format = module.define_data("format", Data::new().bytes("the answer is %d\n\0").align(1));
    module.make_internal(format);

    let mut f = module.define_function("main", &Signature::new(&[], Type::I32));
    let arguments = [f.address(format), f.int(Type::I32, 42)];
    f.call(printf, &arguments);
    let success = f.int(Type::I32, 0);
    f.ret(success);

    let options = Options::new().target("aarch64");
    print!("{}", module.to_llvm_text(&options)?);
    let bytes = module.translate(&options)?.into_bytes();

    let object = object::read::elf::ElfFile64::<object::Endianness>::parse(&*bytes)
        .map_err(|error| error.to_string())?;
    assert_eq!(object.architecture(), Architecture::Aarch64);
    assert!(object.symbol_by_name("main").is_some_and(|main| main.is_definition()));
    assert!(object.symbol_by_name("printf").is_some_and(|printf| printf.is_undefined()));
    if let Some(path) = std::env::args_os().nth(1) {
        std::fs::write(path, bytes)?;
    }
    Ok(())
}
