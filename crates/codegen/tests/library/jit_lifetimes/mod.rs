//! What runs when a module or a thread starts and ends.

#[cfg(target_os = "linux")]
mod posix;

use std::ffi::{CStr, c_char, c_int};
use std::sync::Mutex;
use std::sync::mpsc::channel;
use std::{env, ptr, thread};

use subzero_codegen::jit::{Code, Jit};

use crate::jit::unary;

/// A JIT whose code can note numbers.
struct Noting {
    jit: Jit,
    notes: &'static Mutex<Vec<i32>>,
}

impl Noting {
    fn new() -> Self {
        extern "C" fn note(notes: &Mutex<Vec<i32>>, number: i32) {
            notes.lock().unwrap().push(number);
        }
        let (jit, notes) = (Jit::new().unwrap(), &*Box::leak(Box::new(Mutex::new(Vec::new()))));
        jit.define("note", note as *const u8).unwrap();
        jit.define("notes", ptr::from_ref(notes).cast()).unwrap();
        Self { jit, notes }
    }

    /// Adds `text`, in which `@note1` to `@note10` note their numbers.
    fn add(&self, text: &str) -> Code {
        let function = |n| {
            format!("define internal void @note{n}() {{ call void @note(ptr @notes, i32 {n}) ret void }}\n")
        };
        let functions: String = (1..=10).map(function).collect();
        let text = format!("@notes = external global i8\ndeclare void @note(ptr, i32)\n{functions}{text}");
        // SAFETY: the constructors and destructors of these tests only take notes.
        unsafe { self.jit.add_ir(text.as_bytes()) }.unwrap()
    }

    fn take(&self) -> Vec<i32> {
        std::mem::take(&mut self.notes.lock().unwrap())
    }
}

#[test]
fn all_lists_run_in_the_order_of_the_linker() {
    let noting = Noting::new();
    let code = noting.add(
        r#"@a = internal global [2 x ptr] [ptr @note7, ptr @note8], section ".init_array"
        @b = internal constant [2 x ptr] [ptr @note10, ptr @note9], section ".ctors"
        @c = internal global ptr @note6, section ".init_array.1000"
        @d = internal global [2 x ptr] [ptr @note4, ptr @note3], section ".ctors.65335"
        @e = internal global ptr @note2, section ".init_array.00101"
        @f = internal global ptr @note1, section ".preinit_array"
        @llvm.global_ctors = appending global [1 x {i32, ptr, ptr}] [{i32, ptr, ptr} {i32 300, ptr @note5, ptr null}]
        @g = internal global [2 x ptr] [ptr @note4, ptr @note3], section ".fini_array"
        @h = internal global [2 x ptr] [ptr @note1, ptr @note2], section ".dtors"
        @i = internal global ptr @note7, section ".fini_array.101"
        @j = internal global ptr @note6, section ".dtors.65335"
        @llvm.global_dtors = appending global [1 x {i32, ptr, ptr}] [{i32, ptr, ptr} {i32 300, ptr @note5, ptr null}]"#,
    );
    assert_eq!(noting.take(), Vec::from_iter(1..=10));
    drop(code);
    assert_eq!(noting.take(), Vec::from_iter(1..=7));
}

#[test]
fn constructors_get_the_arguments_and_the_environment() {
    static SEEN: Mutex<Vec<(c_int, Vec<String>, usize)>> = Mutex::new(Vec::new());
    extern "C" fn see(count: c_int, words: *const *const c_char, environment: *const *const c_char) {
        // SAFETY: both are lists of strings that end with a null pointer.
        let strings = |list: *const *const c_char| unsafe {
            let pointers = (0..).map(|index| *list.add(index)).take_while(|word| !word.is_null());
            pointers.map(|word| CStr::from_ptr(word).to_string_lossy().into_owned()).collect::<Vec<_>>()
        };
        SEEN.lock().unwrap().push((count, strings(words), strings(environment).len()));
    }
    let text =
        br#"declare void @see(i32, ptr, ptr)  @list = internal global ptr @see, section ".init_array""#;
    let jit = Jit::new().unwrap();
    jit.define("see", see as *const u8).unwrap();
    let mut words = [c"program".as_ptr().cast_mut(), ptr::null_mut()];
    // SAFETY: the constructor only reads its arguments.
    drop(unsafe { [jit.add_ir(text).unwrap(), jit.add_program(text, 1, words.as_mut_ptr()).unwrap()] });
    let variables = env::vars_os().count();
    let of_process = (env::args().len() as c_int, env::args().collect(), variables);
    assert_eq!(*SEEN.lock().unwrap(), [of_process, (1, vec!["program".to_owned()], variables)]);
}

const REGISTERS_HANDLERS: &str = "declare i32 @atexit(ptr)
    declare i32 @at_quick_exit(ptr)
    declare i32 @pthread_atfork(ptr, ptr, ptr)
    @register = internal global ptr @atexit
    @llvm.global_dtors = appending global [1 x {i32, ptr, ptr}] [{i32, ptr, ptr} {i32 65535, ptr @note3, ptr null}]
    define i64 @start(i64) {
      %first = call i32 @atexit(ptr @note2)
      %indirect = load volatile ptr, ptr @register
      call i32 %indirect(ptr @note1)
      call i32 @at_quick_exit(ptr @note4)
      call i32 @pthread_atfork(ptr @note5, ptr @note6, ptr null)
      %status = sext i32 %first to i64
      ret i64 %status
    }";

#[test]
fn exit_handlers_run_when_their_module_is_freed() {
    let noting = Noting::new();
    let exists =
        |line: &&str| cfg!(target_os = "linux") || !(line.contains("quick") || line.contains("fork"));
    let code = noting.add(&Vec::from_iter(REGISTERS_HANDLERS.lines().filter(exists)).join("\n"));
    assert_eq!(unary(&code, "start")(0), 0);
    drop(code);
    // Another test may fork meanwhile.
    assert_eq!(Vec::from_iter(noting.take().into_iter().filter(|&note| note < 5)), [1, 2, 3]);
}

#[test]
fn a_destructor_may_call_any_replaceable_function_when_the_jit_ends() {
    let noting = Noting::new();
    let names = ["a", "b", "c", "d"];
    names.into_iter().for_each(|name| noting.jit.make_replaceable(name).unwrap());
    for (name, next) in names.into_iter().zip(["b", "c", "d", "a"]) {
        drop(noting.add(&format!(
            r#"declare void @{next}()
            define void @{name}() {{ call void @note1() ret void }}
            @list = internal global ptr @{next}, section ".fini_array""#
        )));
    }
    let Noting { jit, notes } = noting;
    drop(jit);
    assert_eq!(*notes.lock().unwrap(), [1; 4]);
}

#[test]
fn the_destructor_of_a_thread_local_object_keeps_its_module() {
    let noting = Noting::new();
    let code = noting.add(
        r#"@__dso_handle = external hidden global i8
        @list = internal global ptr @note2, section ".fini_array"
        declare i32 @__cxa_thread_atexit(ptr, ptr, ptr)
        define i64 @start(i64) { call i32 @__cxa_thread_atexit(ptr @note1, ptr null, ptr @__dso_handle) ret i64 0 }"#,
    );
    let (start, (has_started, started), (may_end, end)) = (unary(&code, "start"), channel(), channel());
    let thread = thread::spawn(move || {
        has_started.send(start(0)).unwrap();
        end.recv().unwrap()
    });
    started.recv().unwrap();
    drop(code);
    assert_eq!(noting.take(), []);
    may_end.send(()).unwrap();
    thread.join().unwrap();
    assert_eq!(noting.take(), [1, 2]);
}
