//! What the host holds of a module in memory.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use super::image::Image;
use super::{Jit, lock};
use crate::support::{Error, Result, error};

/// A module in memory.
///
/// Dropping it withdraws the module's names. Its memory is freed as soon as no other module imports from it, no
/// [`Handle`] leads to it, and it holds the newest version of no replaceable function. No thread may be running it by
/// then.
#[must_use = "dropping it frees the code"]
pub struct Code {
    pub(super) image: Arc<Image>,
    pub(super) jit: Jit,
}

/// A pointer of type `F` to a function, which stays in memory while any clone of this does. Call it as you would the
/// pointer.
#[derive(Clone)]
pub struct Handle<F> {
    pointer: F,
    _image: Option<Arc<Image>>,
    /// It holds the replaceable functions.
    _jit: Jit,
}

impl Code {
    /// The address of a function or variable that the module exports. A thread-local variable has none.
    pub fn address(&self, name: &str) -> Result<*mut u8, Error> {
        let exports = &self.image.exports;
        let index = exports.binary_search_by(|export| (*export.name).cmp(name.as_bytes()));
        let index = index.map_err(|_| error!(Invalid, "the module does not export `{name}`"))?;
        Ok(exports[index].shared_address()? as *mut u8)
    }

    /// The module's stack maps, in the format of LLVM's section `.llvm_stackmaps` and with the final addresses of its
    /// functions. It is empty if the module has no statepoint, patchpoint or `stackmap`.
    pub fn stack_maps(&self) -> &[u8] {
        match self.image.stack_maps {
            (_, 0) => &[],
            // SAFETY: the section is part of the image, and nothing writes to it once it is loaded.
            (start, size) => unsafe { std::slice::from_raw_parts(start as *const u8, size) },
        }
    }

    /// A function that the module exports, as a pointer of type `F`, such as `extern "C" fn(i32) -> i32`.
    ///
    /// # Safety
    ///
    /// `F` must be a pointer to a function with this one's signature, and with the ABI `"C"`, or `"C-unwind"` if
    /// a panic may pass through. It must be called only as the code allows, and only while that is in memory.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> Result<F, Error> {
        // SAFETY: the caller vouches for it.
        Ok(unsafe { as_pointer(self.address(name)? as usize) })
    }

    /// As [`function`](Self::function), but it keeps the module in memory.
    ///
    /// # Safety
    ///
    /// As for `function`.
    pub unsafe fn handle<F: Copy>(&self, name: &str) -> Result<Handle<F>, Error> {
        // SAFETY: the caller vouches for it.
        Ok(Handle {
            pointer: unsafe { self.function(name) }?,
            _image: Some(self.image.clone()),
            _jit: self.jit.clone(),
        })
    }
}

impl Jit {
    /// As [`Code::handle`], for any name of this JIT.
    ///
    /// # Safety
    ///
    /// As for [`Code::function`].
    pub unsafe fn handle<F: Copy>(&self, name: &str) -> Result<Handle<F>, Error> {
        let (address, image) = lock(&self.0.names).find(name)?;
        // SAFETY: the caller vouches for it.
        Ok(Handle { pointer: unsafe { as_pointer(address) }, _image: image, _jit: self.clone() })
    }
}

unsafe fn as_pointer<F: Copy>(address: usize) -> F {
    const { assert!(size_of::<F>() == size_of::<usize>(), "`F` must be a function pointer") };
    // SAFETY: the sizes are equal, and the caller vouches for the rest.
    unsafe { std::mem::transmute_copy(&(address as *mut u8)) }
}

impl<F> Deref for Handle<F> {
    type Target = F;

    fn deref(&self) -> &F {
        &self.pointer
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        lock(&self.jit.0.names).withdraw(&self.image);
    }
}

impl fmt::Debug for Code {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Code").finish_non_exhaustive()
    }
}

impl<F> fmt::Debug for Handle<F> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Handle").finish_non_exhaustive()
    }
}
