//! Tells a reader which of a stream's abbreviations it has decoders of its own for.

use super::{BlockInfo, Encoding, Width};

/// A reader's name for a decoder, the code of its records, and the abbreviation that it takes.
pub type Pattern<Shape> = (Shape, u32, &'static [Encoding]);

/// For each abbreviation id of one kind of block, its shape and the widths of its fixed fields. The default shape
/// stands for all that has no decoder.
#[derive(Debug, Default)]
pub struct Shortcuts<Shape>([(Shape, [Width; 3]); 32]);

impl<Shape: Copy + Default> Shortcuts<Shape> {
    /// `plain` is the shape of records without an abbreviation.
    pub fn new(info: &BlockInfo, block: u32, plain: Shape, patterns: &[Pattern<Shape>]) -> Self {
        let mut shortcuts = Self::default();
        shortcuts.0[super::PLAIN_RECORD as usize].0 = plain;
        for (id, abbreviation) in info.abbreviations(block) {
            let found = patterns
                .iter()
                .find_map(|&(shape, code, pattern)| Some((shape, abbreviation.matches(code, pattern)?)));
            if let Some(slot) = shortcuts.0.get_mut(id) {
                *slot = found.unwrap_or_default();
            }
        }
        shortcuts
    }

    #[inline(always)]
    pub fn get(&self, id: u64) -> &(Shape, [Width; 3]) {
        // The first ids are no abbreviations.
        self.0.get(id as usize).unwrap_or(&self.0[0])
    }
}
