//! The host finds a module's stack maps.

use std::sync::atomic::{AtomicI32, Ordering};

use subzero_codegen::Options;
use subzero_codegen::builder::{Module, Signature, Type};
use subzero_codegen::jit::{Code, Jit};

#[test]
fn a_map_names_the_address_of_its_function() {
    let text = "declare void @llvm.experimental.stackmap(i64, i32, ...)
        @__LLVM_StackMaps = external global i8
        define ptr @own_maps() {
          call void (i64, i32, ...) @llvm.experimental.stackmap(i64 1234, i32 8)
          ret ptr @__LLVM_StackMaps
        }";
    let jit = Jit::new().unwrap();
    // SAFETY: neither module has a constructor.
    let [mapped, plain] = [text, "define void @plain() { ret void }"]
        .map(|text| unsafe { jit.add_ir(text.as_bytes()) }.unwrap());
    assert!(plain.stack_maps().is_empty());

    let words =
        Vec::from_iter(mapped.stack_maps().as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)));
    let [header, counts, function, _, records, id, ..] = words[..] else { panic!("{words:?} is too short") };
    assert_eq!([header, counts, records, id], [1 << 32 | 3, 1 << 32, 1, 1234]);
    assert_eq!(function, mapped.address("own_maps").unwrap() as u64);
    // SAFETY: that is its signature.
    let own_maps: extern "C" fn() -> *const u8 = unsafe { mapped.function("own_maps") }.unwrap();
    assert_eq!(own_maps(), mapped.stack_maps().as_ptr());
}

static ROOT_OFFSET: AtomicI32 = AtomicI32::new(0);

/// Moves the root on by a word, in the frame of the caller with this stack pointer.
extern "C" fn collect(stack: *mut u8) -> i64 {
    // SAFETY: the map says that the root is there.
    unsafe { *stack.offset(ROOT_OFFSET.load(Ordering::Relaxed) as isize).cast::<usize>() += 8 };
    100
}

#[test]
fn a_built_call_gives_its_roots_as_the_collector_leaves_them() {
    let mut module = Module::new();
    let mut f = module.define_function("read_moved", &Signature::new(&[Type::PTR], Type::I64));
    let collector = f.declare_function("collect", &Signature::new(&[Type::PTR], Type::I64));
    let (mut roots, stack) = ([f.parameter(0)], f.save_stack());
    let result = f.call_with_roots(9, collector, &[stack], &mut roots);
    let field = f.load(Type::I64, roots[0]);
    let sum = f.add(field, result);
    f.ret(sum);

    let text = module.to_llvm_text(&Options::new()).unwrap();
    let ways: [&dyn Fn(&Jit) -> Code; 5] = [
        &|jit| jit.add(&module).unwrap(),
        &|jit| jit.add_lazily(module.clone(), |error| panic!("{error}")).unwrap(),
        // SAFETY: the module has no constructor. The same goes for the next two.
        &|jit| unsafe { jit.load(&jit.save(&module).unwrap()) }.unwrap(),
        &|jit| unsafe { jit.add_ir(text.as_bytes()) }.unwrap(),
        &|jit| unsafe { jit.add_ir_lazily(text.clone().into(), |error| panic!("{error}")) }.unwrap(),
    ];
    for add in ways {
        let jit = Jit::new().unwrap();
        jit.define("collect", collect as *const u8).unwrap();
        let code = add(&jit);
        // The header and the function take 10 words, and the record 4 before its locations, which have 3 each.
        let words =
            Vec::from_iter(code.stack_maps().as_chunks().0.iter().map(|&word| i32::from_le_bytes(word)));
        let (id, count, derived) = (words[10], words[13] >> 16, &words[14 + 4 * 3..]);
        assert_eq!((id, count, derived[0]), (9, 5, 8 << 16 | 3));
        ROOT_OFFSET.store(derived[2], Ordering::Relaxed);
        // SAFETY: that is its signature.
        let read_moved: extern "C" fn(*const i64) -> i64 = unsafe { code.function("read_moved") }.unwrap();
        assert_eq!(read_moved([1, 2].as_ptr()), 102);
    }
}
