//! Forks, and the destructors of thread-specific keys.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicI32, Ordering};
use std::{ptr, thread};

use subzero_codegen::builder::{Data, Module};
use subzero_codegen::jit::Jit;

use super::{Noting, REGISTERS_HANDLERS};
use crate::jit::{Unary, accumulator, define, has_passed_alone, kibibytes, unary};

#[test]
fn alone_other_handlers_are_withdrawn_with_their_module() {
    unsafe extern "C" {
        fn quick_exit(status: c_int) -> !;
    }
    // A handler of a module that is gone would crash either process.
    let fork_and_quit = |noting: &Noting| {
        // SAFETY: the child runs only the handlers.
        unsafe {
            let (child, mut status) = (libc::fork(), 0);
            if child == 0 {
                quick_exit(0);
            }
            libc::waitpid(child, &mut status, 0);
            (status, noting.take())
        }
    };
    if has_passed_alone() {
        return;
    }
    let noting = Noting::new();
    let code = noting.add(REGISTERS_HANDLERS);
    unary(&code, "start")(0);
    assert_eq!(fork_and_quit(&noting), (0, vec![5, 6]));
    drop(code);
    assert_eq!(fork_and_quit(&noting), (0, vec![1, 2, 3]));
}

/// A key whose destructor runs in every round, and calls `function` from round `first_round` on.
struct Rounds {
    key: libc::pthread_key_t,
    function: Unary,
    first_round: i32,
    round: AtomicI32,
    last_result: AtomicI32,
}

impl Rounds {
    const LAST: i32 = 4;

    fn new(function: Unary, first_round: i32) -> Self {
        unsafe extern "C" fn destroy(rounds: *mut c_void) {
            // SAFETY: `end_a_thread` stores this, and outlasts the thread.
            let rounds = unsafe { &*rounds.cast::<Rounds>() };
            if rounds.round.fetch_add(1, Ordering::Relaxed) + 1 >= rounds.first_round {
                rounds.last_result.store((rounds.function)(1) as i32, Ordering::Relaxed);
            }
            rounds.arm();
        }
        let mut key = 0;
        // SAFETY: the destructor takes what `arm` stores.
        assert_eq!(unsafe { libc::pthread_key_create(&mut key, Some(destroy)) }, 0);
        Self { key, function, first_round, round: 0.into(), last_result: 0.into() }
    }

    fn arm(&self) {
        // SAFETY: the key is valid.
        unsafe { libc::pthread_setspecific(self.key, ptr::from_ref(self).cast()) };
    }

    /// Returns the function's last result.
    fn end_a_thread(&self, work: impl FnOnce() + Send) -> i32 {
        self.round.store(0, Ordering::Relaxed);
        let work = || {
            work();
            self.arm();
        };
        thread::scope(|scope| scope.spawn(work).join().unwrap());
        self.last_result.load(Ordering::Relaxed)
    }
}

#[test]
fn thread_locals_outlive_every_round_of_key_destructors() {
    let code = Jit::new().unwrap().add(&accumulator("add", Some(100))).unwrap();
    let add = unary(&code, "add");
    assert_eq!(Rounds::new(add, 1).end_a_thread(|| assert_eq!(add(10), 110)), 110 + Rounds::LAST);
}

#[test]
fn alone_thread_locals_are_freed_even_if_first_used_in_the_last_round() {
    if has_passed_alone() {
        return;
    }
    let mut module = Module::new();
    let large = module.define_data("large", Data::new().bytes(vec![1; 1 << 20]).thread_local());
    define(&mut module, "touch", |f, value| {
        let address = f.address(large);
        f.store(address, value);
        value
    });
    let code = Jit::new().unwrap().add(&module).unwrap();
    let before = kibibytes("VmRSS:");
    for first_round in [1, Rounds::LAST] {
        let rounds = Rounds::new(unary(&code, "touch"), first_round);
        (0..100).for_each(|_| assert_eq!(rounds.end_a_thread(|| ()), 1));
    }
    let growth = kibibytes("VmRSS:") - before;
    assert!(growth < 20 << 10, "{growth} KiB");
}
