//! Puts an image in memory.

use std::io;

use subzero_image::{Image, Machine, PAGE_BYTES};

use crate::region::{Access, Region};
use crate::{helpers, system};

/// An image that is ready to be called, until this is dropped.
#[derive(Debug)]
pub struct Loaded(Region);

impl Loaded {
    /// Loads `image` anywhere. `import` gives the address for a name. Where it has none, the name must be one of the
    /// routines that generated code takes for granted, such as `memcpy` and `fmod`.
    pub fn new(image: &Image, import: impl Fn(&str) -> Option<usize>) -> io::Result<Self> {
        let region = Region::reserve(image.size(), PAGE_BYTES)?;
        load(image, &region, 0, |name| import(name).or_else(|| helpers::find(name)), |_| Ok(()))?;
        Ok(Self(region))
    }

    /// The address of the image's offset 0.
    pub fn start(&self) -> usize {
        self.0.start()
    }
}

/// Loads `image` at `offset` in `region`, where nothing is yet. `check` gets the final bytes of all pages of code, before
/// they can be executed.
pub(crate) fn load(
    image: &Image,
    region: &Region,
    offset: usize,
    import: impl Fn(&str) -> Option<usize>,
    check: impl FnOnce(&mut [u8]) -> io::Result<()>,
) -> io::Result<()> {
    if Machine::HOST != Some(image.machine) {
        return Err(io::Error::other(format!("code for {} cannot run on this host", image.machine.name())));
    }
    if !image.is_well_formed() {
        return Err(io::Error::other(subzero_image::stored::Damaged));
    }
    let find = |name: &String| {
        import(name).ok_or_else(|| io::Error::other(format!("the runtime has no `{}`", name.escape_debug())))
    };
    let imports: Vec<_> = image.imports.iter().map(find).collect::<io::Result<_>>()?;

    let start = region.start() + offset;
    if let Some(address) = image.address.filter(|&address| address != start as u32) {
        return Err(io::Error::other(format!("the code is linked for the address {address:#x}")));
    }

    let all = offset..offset + image.size();
    region.protect(all.clone(), Access::Write)?;
    // SAFETY: the pages are writable, and nothing else uses them yet.
    let memory = unsafe { std::slice::from_raw_parts_mut(start as *mut u8, all.len()) };
    fill(image, memory, start as u64, &imports);
    check(&mut memory[image.code.pages()])?;
    system::flush_code(&memory[image.code.pages()]);
    for (part, access) in [(&image.code, Access::Execute), (&image.constants, Access::Read)] {
        region.protect(offset + part.pages().start..offset + part.pages().end, access)?;
    }
    Ok(())
}

/// Writes a well-formed `image` to `memory`, which is all zeros, so that it can run at `address`.
pub(crate) fn fill(image: &Image, memory: &mut [u8], address: u64, imports: &[usize]) {
    for part in image.parts() {
        memory[part.offset as usize..][..part.bytes.len()].copy_from_slice(&part.bytes);
    }
    let distance = address.wrapping_sub(image.address.unwrap_or(0).into());
    for field in &image.fields {
        let (bytes, mut number) = (&mut memory[field.offset as usize..][..field.bytes.into()], [0; 8]);
        number[..bytes.len()].copy_from_slice(bytes);
        let added = field.import.map_or(distance, |import| imports[import as usize] as u64);
        let sum = u64::from_le_bytes(number).wrapping_add(added).to_le_bytes();
        bytes.copy_from_slice(&sum[..bytes.len()]);
    }
}
