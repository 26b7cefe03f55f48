//! The signals that generated code raises.

use std::ffi::c_int;
use std::ptr;
use std::sync::OnceLock;

use crate::jit::traps::{self, Cause, JumpBuffer};

const SIGNALS: [c_int; 5] = [libc::SIGILL, libc::SIGTRAP, libc::SIGFPE, libc::SIGSEGV, libc::SIGBUS];

/// What each of the signals did before.
static EARLIER: [OnceLock<libc::sigaction>; SIGNALS.len()] = [const { OnceLock::new() }; SIGNALS.len()];

// On macOS, only the plain pair tells the system that the thread has left its signal stack.
unsafe extern "C" {
    #[cfg_attr(target_os = "macos", link_name = "setjmp")]
    #[cfg_attr(not(target_os = "macos"), link_name = "_setjmp")]
    pub fn set_jump(buffer: *mut JumpBuffer) -> c_int;
    #[cfg_attr(target_os = "macos", link_name = "longjmp")]
    fn _longjmp(buffer: *mut JumpBuffer, value: c_int) -> !;
}

pub fn install() {
    for (signal, earlier) in SIGNALS.into_iter().zip(&EARLIER) {
        // SAFETY: zeros are a valid action, and `handle` has the signature that `SA_SIGINFO` asks for.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, ptr::null(), &mut action);
            earlier.get_or_init(|| action);
            action.sa_sigaction = handle as *const () as usize;
            // `_longjmp` restores no mask, so none may change.
            libc::sigemptyset(&mut action.sa_mask);
            action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_NODEFER;
            libc::sigaction(signal, &action, ptr::null_mut());
        }
    }
}

/// Readies the thread for the next fault, for which `_longjmp` has left nothing to do.
pub fn recover() {}

unsafe extern "C" fn handle(signal: c_int, information: *mut libc::siginfo_t, context: *mut libc::c_void) {
    // SAFETY: the system passes both structs.
    unsafe {
        let (instruction, is_raised) = (instruction_of(context), is_raised(&*information));
        let cause = match signal {
            libc::SIGFPE => Cause::Arithmetic,
            libc::SIGSEGV | libc::SIGBUS => Cause::Access((*information).si_addr() as usize),
            _ => Cause::Instruction,
        };
        if is_raised && let Some(buffer) = traps::claim(cause, instruction) {
            _longjmp(buffer, 1);
        }
        let Some(earlier) =
            SIGNALS.iter().position(|&own| own == signal).and_then(|index| EARLIER[index].get())
        else {
            return;
        };
        match earlier.sa_sigaction {
            libc::SIG_IGN if !is_raised => {}
            libc::SIG_IGN | libc::SIG_DFL => {
                libc::signal(signal, libc::SIG_DFL);
                // A fault happens again, but x86's breakpoint is behind.
                if !is_raised || signal == libc::SIGTRAP {
                    libc::raise(signal);
                }
            }
            // One without `SA_SIGINFO` ignores the further arguments.
            handler => std::mem::transmute::<
                usize,
                unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut libc::c_void),
            >(handler)(signal, information, context),
        }
    }
}

/// Whether an instruction has caused the signal, and no process has sent it.
fn is_raised(information: &libc::siginfo_t) -> bool {
    cfg_select! {
        // A breakpoint has no code there.
        target_os = "macos" => information.si_pid == 0,
        _ => information.si_code > 0,
    }
}

/// The crate `libc` lacks the context of MIPS32.
#[cfg(target_arch = "mips")]
unsafe fn instruction_of(context: *mut libc::c_void) -> usize {
    const PC_OFFSET: usize = 32;
    // SAFETY: the caller vouches for it.
    unsafe { *context.byte_add(PC_OFFSET).cast::<u64>() as usize }
}

#[cfg(not(target_arch = "mips"))]
unsafe fn instruction_of(context: *mut libc::c_void) -> usize {
    // SAFETY: the caller vouches for it.
    let registers = unsafe { &(*context.cast::<libc::ucontext_t>()).uc_mcontext };
    cfg_select! {
        // SAFETY: here the context only points to the registers.
        all(target_os = "macos", target_arch = "x86_64") => unsafe { (**registers).__ss.__rip as usize },
        target_os = "macos" => unsafe { (**registers).__ss.__pc as usize },
        target_arch = "x86_64" => registers.gregs[libc::REG_RIP as usize] as usize,
        target_arch = "x86" => registers.gregs[libc::REG_EIP as usize] as usize,
        target_arch = "arm" => registers.arm_pc as usize,
        _ => registers.pc as usize,
    }
}
