//! Gives a module a host function, calls its exports, reads its memory, and survives its trap.

use subzero_runtime::wasm::{Error, Func, FuncType, Imports, Instance, Module, Reason, Store, ValueType};

const MODULE: &str = r#"(module
    (import "host" "log" (func $log (param i32 i32)))
    (memory (export "memory") 1)
    (data (i32.const 16) "dividing")
    (func $divide (export "divide") (param i32 i32) (result i32)
        (call $log (i32.const 16) (i32.const 8))
        (i32.div_s (local.get 0) (local.get 1))))"#;

fn main() -> Result<(), Error> {
    let mut store = Store::new()?;
    let log = Func::new(&mut store, FuncType::new([ValueType::I32; 2], []), |caller, arguments, _| {
        let [start, length] = [0, 1].map(|index| arguments[index].i32().unwrap_or(0) as u32 as usize);
        let text = caller.memory().and_then(|memory| memory.data(caller).get(start..)?.get(..length));
        println!("{}", String::from_utf8_lossy(text.ok_or(Reason::MemoryOutOfBounds)?));
        Ok(())
    });
    let module = Module::new(MODULE)?;
    let instance = Instance::new(&mut store, &module, Imports::new().define("host", "log", log))?;

    let divide = instance.func(&store, "divide").expect("the module exports it");
    assert_eq!(divide.call(&mut store, &[42.into(), 6.into()])?, [7.into()]);
    let trap = divide.call(&mut store, &[1.into(), 0.into()]).unwrap_err();
    assert_eq!(trap.to_string(), "trap: integer divide by zero\n  in divide (function 1)");
    Ok(())
}
