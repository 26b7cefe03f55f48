//! Plays the script on its standard input.

#![expect(unsafe_code, reason = "it loads the images that the tests have made")]

use std::io::Read;

use subzero_runtime::stored::Reader;
use subzero_runtime::wasm::{Error, Extern, ExternRef, Imports, Instance, Module, Store, Value};
use subzero_wasm_tests::{Command, digest, values};

struct Player {
    module: Option<Module>,
    store: Box<Store>,
    imports: Imports,
    instances: Vec<Option<Instance>>,
}

impl Player {
    fn new() -> Result<Self, Error> {
        Ok(Self { module: None, store: Store::new()?, imports: Imports::new(), instances: Vec::new() })
    }

    fn instance(&self, number: u32) -> Result<Instance, Error> {
        self.instances[number as usize].ok_or_else(|| Error::Link("no instance".into()))
    }

    fn play(&mut self, command: Command) -> Result<String, Error> {
        match command {
            // SAFETY: the tests have translated it for this machine.
            Command::Load(image) => self.module = Some(unsafe { Module::from_image(*image) }?),
            Command::Instantiate => {
                let (instance, module) =
                    (self.instances.push_mut(None), self.module.as_ref().expect("one is loaded"));
                *instance = Some(Instance::new(&mut self.store, module, &self.imports)?);
            }
            Command::Reset => *self = Self { module: self.module.take(), ..Self::new()? },
            Command::Register(number, name) => {
                let instance = self.instance(number)?;
                self.imports.define_instance(&self.store, &name, instance);
            }
            Command::Use(number, name, arguments) => {
                let arguments: Vec<_> = values(&arguments).map(|(ty, bits)| self.value(ty, bits)).collect();
                let results = match self.instance(number)?.export(&self.store, &name) {
                    Some(Extern::Func(function)) => function.call(&mut self.store, &arguments)?,
                    Some(Extern::Global(global)) => vec![global.get(&self.store)],
                    Some(Extern::Memory(memory)) => return Ok(digest(memory.data(&self.store))),
                    _ => return Err(Error::Link("no such export".into())),
                };
                let results = results.iter().map(|value| format!("{}:{:x}", value.ty(), self.bits(value)));
                return Ok(results.collect::<Vec<_>>().join(" "));
            }
        }
        Ok(String::new())
    }

    fn value(&mut self, ty: &str, bits: u128) -> Value {
        match ty {
            "i32" => Value::I32(bits as i32),
            "i64" => Value::I64(bits as i64),
            "f32" => Value::F32(f32::from_bits(bits as u32)),
            "f64" => Value::F64(f64::from_bits(bits as u64)),
            "v128" => Value::V128(bits),
            "externref" => Value::ExternRef((bits != 0).then(|| ExternRef::new(&mut self.store, bits))),
            "funcref" => Value::FuncRef(None),
            _ => Value::ExnRef(None),
        }
    }

    fn bits(&self, value: &Value) -> u128 {
        match *value {
            Value::I32(number) => number.cast_unsigned().into(),
            Value::I64(number) => number.cast_unsigned().into(),
            Value::F32(number) => number.to_bits().into(),
            Value::F64(number) => number.to_bits().into(),
            Value::V128(bits) => bits,
            Value::ExternRef(Some(object)) => *object.get(&self.store).expect("all objects are numbers"),
            Value::FuncRef(Some(_)) | Value::ExnRef(Some(_)) => 1,
            _ => 0,
        }
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut script = Vec::new();
    std::io::stdin().read_to_end(&mut script)?;
    let (mut script, mut player) = (Reader(&script), Player::new()?);
    while !script.0.is_empty() {
        match player.play(Command::read(&mut script)?) {
            Ok(values) => println!("ok {values}"),
            Err(Error::Trap(trap)) => println!("trap {}", trap.reason()),
            Err(Error::Link(fault)) => println!("link {fault}"),
            Err(Error::Exception(_)) => println!("exception"),
            Err(error) => println!("error {error}"),
        }
    }
    Ok(())
}
