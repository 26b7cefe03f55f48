//! What the options allow assembly to do, and assembly in the JIT.

use std::fs;

use subzero_codegen::jit::Jit;
use subzero_codegen::{ErrorKind, Options, translate};

/// An instruction of VIA's processors, which only the GNU assembler knows.
const UNKNOWN: &str = "define void @f() {\n call void asm sideeffect \"xstore\", \"\"()\n ret void\n}";

fn x86() -> Options {
    Options::new().target("x86-64")
}

#[test]
#[cfg(all(feature = "x86", target_arch = "x86_64", target_os = "linux"))]
fn a_process_must_be_allowed() {
    for text in [UNKNOWN, "module asm \"xstore\""] {
        let error = translate(text.as_bytes(), &x86()).unwrap_err();
        assert_eq!(
            (error.kind(), error.function()),
            (ErrorKind::Unsupported, (text == UNKNOWN).then_some("f"))
        );
        let message = error.to_string();
        assert!(message.contains("`xstore`") && message.contains("allow_gnu_assembler"), "{message}");

        let mut object = Vec::new();
        translate(text.as_bytes(), &x86().allow_gnu_assembler(true)).unwrap().write_to(&mut object).unwrap();
        assert!(object.windows(3).any(|bytes| bytes == [0x0f, 0xa7, 0xc0]));
    }
}

#[test]
#[cfg(feature = "x86")]
fn a_file_must_be_allowed() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("words"), "the contents").unwrap();
    let (text, options) =
        (br#"module asm ".incbin \22words\22""#, x86().assembler_flags(["-I".as_ref(), folder.path()]));
    let error = translate(text, &options).unwrap_err();
    assert!(
        error.kind() == ErrorKind::Options && error.to_string().contains("allow_assembly_files"),
        "{error}"
    );

    let mut object = Vec::new();
    translate(text, &options.allow_assembly_files(true)).unwrap().write_to(&mut object).unwrap();
    assert!(object.windows(12).any(|bytes| bytes == b"the contents"));
}

#[test]
#[cfg(any(target_arch = "x86_64", target_arch = "x86", target_arch = "aarch64"))]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux has ifuncs")]
fn the_jit_exports_what_assembly_and_resolvers_choose() {
    let body = if cfg!(target_arch = "aarch64") { "mov w0, 7" } else { "mov $7, %eax" };
    let first = format!(
        "module asm \".globl seven; seven: {body}; ret\"
        declare i32 @seven()
        @chosen = ifunc i32 (), ptr @resolve
        define internal ptr @resolve() {{ ret ptr @seven }}"
    );
    let second = "declare i32 @seven()
        declare i32 @chosen()
        define i32 @sum() { %a = call i32 @seven() %b = call i32 @chosen() %c = add i32 %a, %b ret i32 %c }";
    let jit = Jit::new().unwrap();
    // SAFETY: the resolver only returns an address, and the functions have this signature.
    unsafe {
        let (first, second) = (jit.add_ir(first.as_bytes()).unwrap(), jit.add_ir(second.as_bytes()).unwrap());
        let calls = [(&first, "seven"), (&first, "chosen"), (&second, "sum")];
        assert_eq!(
            calls.map(|(code, name)| code.function::<extern "C" fn() -> i32>(name).unwrap()()),
            [7, 7, 14]
        );
    }
}
