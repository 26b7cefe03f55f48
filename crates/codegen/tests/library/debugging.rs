//! gdb stops in built code, and shows its lines and variables.

use std::process::Command;

use subzero_codegen::builder::{Module, Signature, SourceKind, Type};
use subzero_codegen::jit::{Debugged, Jit, locate};
use subzero_codegen::{Options, Recipe};

fn module() -> Module {
    let mut module = Module::new();
    let number = module.source_type(SourceKind::Signed("number", 4));
    let pair = module.source_type(SourceKind::Array(number, 2));
    let point = module.source_type(SourceKind::Structure("point", 12, &[("id", 0, number), ("at", 4, pair)]));
    let pointer = module.source_type(SourceKind::Pointer(Some(point)));

    let mut f = module.define_function("norm", &Signature::new(&[Type::PTR], Type::I32));
    let argument = f.parameter(0);
    let place = f.variable(argument);
    f.set_location("norm.toy", 10, 0);
    f.describe_parameter(place, "place", pointer);
    f.set_location("norm.toy", 11, 0);
    let address = f.get(place);
    let address = f.offset(address, 4);
    let x = f.load(Type::I32, address);
    let square = f.mul(x, x);
    let square = f.variable(square);
    f.describe_variable(square, "square", number);
    f.set_location("other.toy", 12, 0);
    let result = f.get(square);
    let result = f.add(result, x);
    f.ret(result);
    module
}

/// What the debugger runs. The second JIT needs the first one's code to be gone.
#[test]
fn runs_described_code() {
    for recipe in [Recipe::Om1, Recipe::O2] {
        let jit = Jit::with_options(&Options::new().recipe(recipe)).unwrap();
        jit.register_with_debugger(Debugged::All);
        let code = jit.add(&module()).unwrap();
        // SAFETY: that is its signature.
        let norm: extern "C" fn(&[i32; 3]) -> i32 = unsafe { code.function("norm") }.unwrap();
        assert_eq!(norm(&[1, -7, 8]), 42);
    }
}

#[test]
fn an_address_has_its_line() {
    let code = Jit::new().unwrap().add(&module()).unwrap();
    // SAFETY: it is not called.
    let start = unsafe { code.function::<extern "C" fn()>("norm") }.unwrap() as *const u8;
    let places = (0..).map_while(|offset| locate(start.wrapping_add(offset)));
    let lines: Vec<_> = places.filter_map(|place| place.source).map(|at| (at.file, at.line)).collect();
    assert!(lines.contains(&("norm.toy".into(), 11)), "{lines:?}");
    assert_eq!(lines.last(), Some(&("other.toy".into(), 12)));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs gdb")]
fn gdb_shows_built_code() {
    let commands = [
        "set breakpoint pending on",
        "break norm",
        "run",
        "print *place",
        "next",
        "print square",
        "backtrace 2",
        "continue",
        "next",
        "print square",
    ];
    let mut gdb = Command::new("gdb");
    gdb.args(["-nx", "-batch", "-iex", "set debuginfod enabled off"])
        .args(commands.iter().flat_map(|command| ["-ex", command]));
    gdb.arg("--args")
        .arg(std::env::current_exe().unwrap())
        .args(["--exact", "debugging::runs_described_code"]);
    let session = String::from_utf8(gdb.output().expect("scripts/test installs gdb").stdout).unwrap();
    let mut rest = session.as_str();
    for part in [
        "norm (place=0x",
        "norm.toy:11",
        "{id = 1, at = {-7, 8}}",
        "$2 = 49",
        "other.toy:12",
        "runs_described_code",
        "norm.toy:11",
        "$3 = 49",
    ] {
        rest =
            rest.split_once(part).unwrap_or_else(|| panic!("expected `{part}` at its turn in:\n{session}")).1;
    }
}

#[test]
fn describing_needs_a_location() {
    let mut module = Module::new();
    let mut f = module.define_function("f", &Signature::new(&[Type::I32], Type::I32));
    let (x, ty) = (f.parameter(0), f.source_type(SourceKind::Unsigned("u32", 4)));
    let variable = f.variable(x);
    f.describe_variable(variable, "x", ty);
    f.ret(x);
    assert!(module.translate(&Options::new()).unwrap_err().to_string().contains("needs a location"));
}
