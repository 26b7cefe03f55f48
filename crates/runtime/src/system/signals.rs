//! Linux's signals, as faults.

use std::cell::OnceCell;
use std::ffi::c_int;
use std::sync::OnceLock;
use std::{io, mem, ptr};

#[cfg(not(target_arch = "mips"))]
use libc::{mcontext_t, ucontext_t};
#[cfg(target_arch = "mips")]
use mips::{mcontext_t, ucontext_t};

use crate::faults::{self, Cause, Fault};
use crate::region::Stack;

const SIGNALS: [c_int; 5] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGTRAP, libc::SIGFPE];
/// The one that Rust gives a thread has little more room than the kernel's own frame needs.
const SIGNAL_STACK_BYTES: usize = 128 << 10;

type Handler = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut ucontext_t);

/// What each of the signals did before.
static EARLIER: OnceLock<[libc::sigaction; SIGNALS.len()]> = OnceLock::new();

struct SignalStack(Stack);

impl SignalStack {
    fn install() -> io::Result<Self> {
        let own = Self(Stack::new(SIGNAL_STACK_BYTES)?);
        own.set(0)?;
        Ok(own)
    }

    fn set(&self, ss_flags: c_int) -> io::Result<()> {
        let stack = libc::stack_t { ss_sp: self.0.bottom() as _, ss_flags, ss_size: SIGNAL_STACK_BYTES };
        // SAFETY: the stack is disabled before its memory goes.
        if unsafe { libc::sigaltstack(&stack, ptr::null_mut()) } == 0 {
            Ok(())
        } else {
            Err(io::Error::last_os_error())
        }
    }
}

impl Drop for SignalStack {
    fn drop(&mut self) {
        // It fails only while the stack is in use.
        _ = self.set(libc::SS_DISABLE);
    }
}

/// Installs the handlers of the process and the signal stack of this thread, unless they are there.
pub fn prepare_for_faults() -> io::Result<()> {
    thread_local! {
        static STACK: OnceCell<SignalStack> = const { OnceCell::new() };
    }
    STACK.with(|stack| {
        if stack.get().is_none() {
            EARLIER.get_or_init(|| SIGNALS.map(install_handler));
            _ = stack.set(SignalStack::install()?);
        }
        Ok(())
    })
}

/// Leaves this thread only the signals of faults, and those that its own reads and writes raise if they have no handler.
/// Another handler would run on the stack of confined code, which can change that handler's frames.
pub fn block_host_signals() {
    // SAFETY: zeros are a valid set and a valid action, and no action is changed.
    unsafe {
        let (mut blocked, mut action): (libc::sigset_t, libc::sigaction) = mem::zeroed();
        let has_no_handler = |&signal: &c_int| {
            libc::sigaction(signal, ptr::null(), &mut action);
            matches!(action.sa_sigaction, libc::SIG_DFL | libc::SIG_IGN)
        };
        let own =
            [libc::SIGPIPE, libc::SIGXFSZ, libc::SIGTTIN, libc::SIGTTOU].into_iter().filter(has_no_handler);
        libc::sigfillset(&mut blocked);
        own.chain(SIGNALS).for_each(|signal| _ = libc::sigdelset(&mut blocked, signal));
        libc::pthread_sigmask(libc::SIG_SETMASK, &blocked, ptr::null_mut());
    }
}

fn install_handler(signal: c_int) -> libc::sigaction {
    // SAFETY: zeros are a valid action, and `handle` has the signature that `SA_SIGINFO` asks for.
    unsafe {
        let [mut own, mut earlier]: [libc::sigaction; 2] = mem::zeroed();
        own.sa_sigaction = handle as Handler as usize;
        // A fault that is claimed never returns from the handler, so no mask may change.
        own.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_NODEFER;
        libc::sigaction(signal, &own, &mut earlier);
        earlier
    }
}

unsafe extern "C" fn handle(signal: c_int, information: *mut libc::siginfo_t, context: *mut ucontext_t) {
    // SAFETY: the kernel passes both structs, and an earlier handler takes them or ignores them.
    unsafe {
        let is_sent = (*information).si_code <= 0;
        if !is_sent {
            let cause = match signal {
                libc::SIGSEGV | libc::SIGBUS => Cause::Access((*information).si_addr() as usize),
                libc::SIGFPE => Cause::Arithmetic,
                _ => Cause::Instruction,
            };
            let [pc, sp, frame_pointer, link] = registers(&(*context).uc_mcontext);
            faults::offer(Fault { cause, signal, pc, sp, frame_pointer, link });
        }
        let earlier = EARLIER.get().zip(SIGNALS.iter().position(|&own| own == signal));
        match earlier.map_or(libc::SIG_DFL, |(actions, index)| actions[index].sa_sigaction) {
            libc::SIG_IGN if is_sent => {}
            libc::SIG_IGN | libc::SIG_DFL => {
                libc::signal(signal, libc::SIG_DFL);
                libc::raise(signal);
            }
            handler => mem::transmute::<usize, Handler>(handler)(signal, information, context),
        }
    }
}

/// The program counter, the stack pointer, the frame pointer and the link register.
fn registers(context: &mcontext_t) -> [usize; 4] {
    let registers = cfg_select! {
        target_arch = "x86_64" => {
            [context.gregs[libc::REG_RIP as usize], context.gregs[libc::REG_RSP as usize], context.gregs[libc::REG_RBP as usize], 0]
        }
        target_arch = "x86" => {
            [context.gregs[libc::REG_EIP as usize], context.gregs[libc::REG_ESP as usize], context.gregs[libc::REG_EBP as usize], 0]
        }
        target_arch = "arm" => [context.arm_pc, context.arm_sp, context.arm_fp, context.arm_lr],
        target_arch = "aarch64" => [context.pc, context.sp, context.regs[29], context.regs[30]],
        target_arch = "mips" => [context.pc, context.gregs[29], context.gregs[30], context.gregs[31]],
    };
    registers.map(|register| register as usize)
}

/// The starts of the kernel's structs, which the crate `libc` lacks here.
#[cfg(target_arch = "mips")]
mod mips {
    #[repr(C)]
    pub struct ucontext_t {
        flags_link_and_stack: [u32; 5],
        pub uc_mcontext: mcontext_t,
    }

    #[repr(C)]
    pub struct mcontext_t {
        mask_and_status: [u32; 2],
        pub pc: u64,
        pub gregs: [u64; 32],
    }
}
