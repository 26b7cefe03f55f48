//! The constructors and destructors of an image, in the order that the GNU linker and the C library give them.

use std::ffi::{CString, c_char, c_int, c_ulong, c_void};
use std::ptr;
use std::sync::LazyLock;

use super::memory;
use super::system::process::{self, __cxa_atexit};
use crate::output::catalog::Catalog;
use crate::output::layout::{Layout, loaded};
use crate::output::sections::Class;

type Constructor = unsafe extern "C" fn(c_int, *mut *mut c_char, *mut *mut c_char);

type Resolver = unsafe extern "C" fn(c_ulong, *const [c_ulong; 3]) -> usize;

/// The `argc` and `argv` of a program.
pub type Arguments = (c_int, *mut *mut c_char);

const LAST_PRIORITY: i64 = 65535;

pub struct Structors {
    /// The slots of the ifuncs, each with its resolver.
    resolvers: Vec<(usize, usize)>,
    constructors: Vec<usize>,
    /// They run from last to first.
    pub destructors: Vec<usize>,
}

impl Structors {
    /// # Safety
    ///
    /// The image must be in memory at `start`.
    pub unsafe fn of(object: &Catalog, layout: &Layout, start: usize) -> Self {
        let functions = |lists: &[Class]| {
            let sections = loaded(object).filter_map(|(index, section)| {
                let (priority, is_backwards) = lists.iter().find_map(|list| rank(list, &section.name))?;
                // Among equal numbers the linker goes by name.
                Some((priority, priority != i64::MAX && !is_backwards, index, is_backwards))
            });
            let (mut sections, mut functions): (Vec<_>, _) = (sections.collect(), Vec::new());
            sections.sort_unstable();
            for (_, _, index, is_backwards) in sections {
                let (first, known) = (start + layout.section_offset(index), functions.len());
                // SAFETY: the caller vouches for it.
                let bytes =
                    unsafe { memory::bytes(first..first + object.sections.list[index].size() as usize) };
                let words = bytes.as_chunks().0.iter().map(|&word| usize::from_le_bytes(word));
                // Old programs mark the ends of a list so.
                functions.extend(words.filter(|word| ![0, usize::MAX].contains(word)));
                if is_backwards {
                    functions[known..].reverse();
                }
            }
            functions
        };
        let early = functions(&[Class::EARLY_CONSTRUCTORS]);
        let constructors = [early, functions(&[Class::CONSTRUCTORS, Class::OLD_CONSTRUCTORS])].concat();
        let resolvers =
            layout.resolvers().into_iter().map(|(slot, resolver)| (start + slot, start + resolver));
        Self {
            resolvers: resolvers.collect(),
            constructors,
            destructors: functions(&[Class::DESTRUCTORS, Class::OLD_DESTRUCTORS]),
        }
    }

    /// Runs the resolvers of ifuncs, and the constructors, by default with the arguments of the process. The destructors run when the C library
    /// finalizes `handle`, or at exit.
    ///
    /// # Safety
    ///
    /// All must be safe to run.
    pub unsafe fn run(&self, handle: usize, arguments: Option<Arguments>) {
        // SAFETY: the caller vouches for the functions.
        unsafe {
            for &(slot, resolver) in &self.resolvers {
                *(slot as *mut usize) = resolve(std::mem::transmute::<usize, Resolver>(resolver));
            }
            for &destructor in &self.destructors {
                __cxa_atexit(destructor as *const c_void, ptr::null(), handle as *const c_void);
            }
            for &constructor in &self.constructors {
                let (count, words) = arguments.unwrap_or_else(arguments_of_process);
                std::mem::transmute::<usize, Constructor>(constructor)(count, words, process::environment());
            }
        }
    }
}

/// Calls a resolver as glibc does. On AArch64 a bit of the first argument announces the second.
///
/// # Safety
///
/// It must be safe to run.
unsafe fn resolve(resolver: Resolver) -> usize {
    let has_more = if cfg!(target_arch = "aarch64") { 1 << (c_ulong::BITS - 2) } else { 0 };
    let [first, second] = process::capabilities();
    // SAFETY: the caller vouches for it.
    unsafe { resolver(first | has_more, &[size_of::<[c_ulong; 3]>() as c_ulong, first, second]) }
}

/// The priority of a section, if it is of the class `list`, and whether its words and its numbers both run the
/// other way. One without a number comes last.
fn rank(list: &Class, section: &[u8]) -> Option<(i64, bool)> {
    let is_backwards = [Class::OLD_CONSTRUCTORS, Class::OLD_DESTRUCTORS].contains(list);
    let digits = str::from_utf8(list.suffix_in(section)?).ok();
    let number = digits.and_then(|digits| digits.parse::<u32>().ok()).map(i64::from);
    let priority = number.map(|number| if is_backwards { LAST_PRIORITY - number } else { number });
    Some((priority.unwrap_or(i64::MAX), is_backwards))
}

/// A copy that stays, since a constructor may keep it.
fn arguments_of_process() -> Arguments {
    static COPY: LazyLock<(c_int, usize)> = LazyLock::new(|| {
        let words = std::env::args_os().filter_map(|word| CString::new(word.into_encoded_bytes()).ok());
        let words = Vec::leak(words.map(CString::into_raw).chain([ptr::null_mut()]).collect());
        (words.len() as c_int - 1, words.as_mut_ptr() as usize)
    });
    (COPY.0, COPY.1 as *mut *mut c_char)
}
