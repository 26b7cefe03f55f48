//! Labels, and the parts of the code whose size depends on where labels are.
//!
//! The encoder writes a draft in which each such part is one placeholder byte. Parts then start at their
//! smallest size and grow until all reach, and the draft is copied to its final form around them.

use std::collections::BTreeMap;

use crate::code::{Code, Hole};
use crate::ir::{Span, index_type};
use crate::target::Target;

/// After this many rounds of growth, every part takes its largest size.
const ROUNDS: usize = 12;
const FAR: i64 = i32::MAX as i64;
const SPLICE: Label = Label(u32::MAX - 1);

index_type! {
    /// A place in the code, which may be named before it is bound.
    Label
}

/// A branch, or any other use of a label, at its final place. Offsets count from the function's start.
#[derive(Clone, Copy, Debug)]
pub struct Reference {
    /// What the target gave [`Emit::refer`](super::Emit::refer).
    pub kind: u64,
    pub size: u32,
    pub offset: u32,
    pub target: u32,
    /// The offset of the second label, for a difference of two.
    pub base: u32,
}

impl Reference {
    pub fn distance(&self) -> i64 {
        i64::from(self.target) - i64::from(self.offset)
    }
}

#[derive(Clone, Copy)]
struct Part {
    /// Where its placeholder is in the draft.
    at: u32,
    size: u32,
    /// How far it and all earlier parts move what follows.
    growth: i32,
    /// `Label::NONE` for padding, whose `kind` is the alignment; or `SPLICE`, with an index as its `kind`.
    label: Label,
    base: Label,
    kind: u64,
}

/// A place in the draft, and the number of parts before it.
#[derive(Clone, Copy)]
struct Position {
    at: u32,
    parts: u32,
}

#[derive(Clone, Default)]
pub struct Assembler {
    /// The text of each piece of inline assembly, until its bytes take its place.
    splices: Vec<Vec<u8>>,
    labels: Vec<Position>,
    parts: Vec<Part>,
    /// Where the last label was bound or part ended.
    barrier: u32,
}

impl Assembler {
    /// Starts a function with `labels` unbound labels.
    pub fn reset(&mut self, labels: usize) {
        crate::ir::refill(&mut self.labels, labels, Position { at: 0, parts: 0 });
        self.parts.clear();
        self.splices.clear();
        self.barrier = 0;
    }

    pub fn new_label(&mut self) -> Label {
        self.labels.push(Position { at: 0, parts: 0 });
        Label::new(self.labels.len() - 1)
    }

    #[inline]
    pub fn bind(&mut self, label: Label, draft: &Code) {
        self.barrier = draft.offset();
        self.labels[label.index()] = Position { at: draft.offset(), parts: self.parts.len() as u32 };
    }

    #[inline]
    pub fn refer(&mut self, kind: u64, label: Label, base: Label, draft: &mut Code) {
        self.parts.push(Part { at: draft.offset(), size: 0, growth: 0, label, base, kind });
        draft.byte(0);
        self.barrier = draft.offset();
    }

    pub fn align(&mut self, log2: u8, draft: &mut Code) {
        self.refer(1 << log2, Label::NONE, Label::NONE, draft);
    }

    pub fn splice(&mut self, text: Vec<u8>, draft: &mut Code) {
        self.refer(self.splices.len() as u64, SPLICE, Label::NONE, draft);
        self.splices.push(text);
    }

    pub fn awaits_splices(&self) -> bool {
        !self.splices.is_empty()
    }

    pub fn barrier(&self) -> u32 {
        self.barrier
    }

    #[inline]
    fn moved(&self, at: u32, parts: usize) -> u32 {
        at.wrapping_add_signed(parts.checked_sub(1).map_or(0, |last| self.parts[last].growth))
    }

    /// The final offset of a label.
    #[inline]
    pub fn offset(&self, label: Label) -> u32 {
        let position = self.labels[label.index()];
        self.moved(position.at, position.parts as usize)
    }

    /// Gives each part the size that `needed` asks for at the present layout. Returns whether any grew.
    #[inline]
    fn grow(&mut self, needed: impl Fn(u64, i64) -> u32) -> bool {
        let (mut growth, mut old_growth, mut grew) = (0, 0, false);
        for index in 0..self.parts.len() {
            let part = self.parts[index];
            let offset = part.at.wrapping_add_signed(growth);
            let size = if part.label == Label::NONE {
                offset.wrapping_neg() & (part.kind as u32 - 1)
            } else if part.label == SPLICE {
                self.splices[part.kind as usize].len() as u32
            } else {
                // Earlier labels have moved in this round already; later ones have not.
                let behind = self.labels[part.label.index()].at <= part.at;
                let from = if behind { offset } else { part.at.wrapping_add_signed(old_growth) };
                let size = needed(part.kind, i64::from(self.offset(part.label)) - i64::from(from));
                grew |= size > part.size;
                size.max(part.size)
            };
            growth += size as i32 - 1;
            old_growth = part.growth;
            (self.parts[index].size, self.parts[index].growth) = (size, growth);
        }
        grew
    }

    /// Writes the final form of `draft` to `code`. Where that has offsets of labels, the draft has their numbers.
    pub fn finish<T: Target>(&mut self, draft: &mut Code, code: &mut Code) {
        self.grow(|kind, _| T::reference_size(kind, 0));
        if (0..ROUNDS).all(|_| self.grow(T::reference_size)) {
            self.grow(|kind, _| T::reference_size(kind, FAR));
        }
        self.place_labels(draft, code);
        let mut copied = Copied::default();
        for index in 0..self.parts.len() {
            let part = self.parts[index];
            copied.copy_up_to(part.at, draft, code);
            copied.bytes += 1;
            if part.label == Label::NONE {
                super::text!(code, ".p2align {}", part.kind.ilog2());
                T::pad(code, part.size);
            } else if part.label == SPLICE {
                code.bytes.extend_from_slice(&self.splices[part.kind as usize]);
            } else {
                let base = if part.base == Label::NONE { 0 } else { self.offset(part.base) };
                let (offset, target) = (code.offset(), self.offset(part.label));
                T::write_reference(
                    code,
                    &Reference { kind: part.kind, size: part.size, offset, target, base },
                );
                debug_assert_eq!(code.offset(), offset + part.size);
            }
        }
        copied.copy_up_to(draft.offset(), draft, code);
        self.move_rows(&draft.unwind, &mut code.unwind);
        self.move_rows(&draft.locations, &mut code.locations);
        self.move_rows(&draft.contents, &mut code.contents);
        self.move_rows(&draft.steps, &mut code.steps);
    }

    fn place_labels(&self, draft: &mut Code, code: &mut Code) {
        let holes = draft
            .listing
            .holes
            .iter_mut()
            .filter_map(|hole| if let Hole::Label(label) = hole { Some(label) } else { None });
        let ranges = draft
            .exceptions
            .ranges
            .iter_mut()
            .flat_map(|range| [&mut range.start, &mut range.end, &mut range.landing]);
        for label in holes.chain(ranges).chain(&mut draft.labels) {
            *label = self.offset(Label(*label));
        }
        std::mem::swap(&mut draft.labels, &mut code.labels);
        std::mem::swap(&mut draft.exceptions, &mut code.exceptions);
        (code.align_log2, code.needs_assembler) = (draft.align_log2, draft.needs_assembler);
    }

    fn move_rows<R: Copy>(&self, rows: &[(u32, R)], moved: &mut Vec<(u32, R)>) {
        let mut parts = 0;
        moved.extend(rows.iter().map(|&(at, row)| {
            parts += self.parts[parts..].iter().take_while(|part| part.at < at).count();
            (self.moved(at, parts), row)
        }));
    }
}

/// A function that lacks only the bytes of its inline assembly.
#[derive(Clone)]
pub struct Unfinished {
    assembler: Assembler,
    draft: Code,
    finish: fn(&mut Assembler, &mut Code, &mut Code),
}

impl Unfinished {
    pub(super) fn new<T: Target>(assembler: &Assembler, draft: &Code) -> Self {
        Self { assembler: assembler.clone(), draft: draft.clone(), finish: Assembler::finish::<T> }
    }

    pub fn texts(&self) -> impl Iterator<Item = &[u8]> {
        self.assembler.splices.iter().map(Vec::as_slice)
    }

    pub fn finish(mut self, encodings: &BTreeMap<Vec<u8>, Vec<u8>>, code: &mut Code) {
        for splice in &mut self.assembler.splices {
            *splice = encodings[splice].clone();
        }
        code.reset(false);
        (self.finish)(&mut self.assembler, &mut self.draft, code);
    }
}

/// How much of each table of the draft is in the final code.
#[derive(Default)]
struct Copied {
    bytes: u32,
    relocations: usize,
    lines: usize,
    holes: usize,
}

impl Copied {
    #[inline]
    fn copy_up_to(&mut self, end: u32, draft: &Code, code: &mut Code) {
        let shift = code.offset().wrapping_sub(self.bytes);
        code.bytes.extend_from_slice(&draft.bytes[self.bytes as usize..end as usize]);
        self.bytes = end;
        while let Some(&(mut relocation)) =
            draft.relocations.get(self.relocations).filter(|next| next.offset < end)
        {
            relocation.offset = relocation.offset.wrapping_add(shift);
            code.relocations.push(relocation);
            self.relocations += 1;
        }
        while let Some(&(at, span)) = draft.listing.lines.get(self.lines).filter(|next| next.0 <= end) {
            let text = &draft.listing.text[span.range()];
            let holes: &[Hole] =
                &draft.listing.holes[self.holes..][..text.iter().filter(|&&byte| byte == 0).count()];
            code.listing
                .lines
                .push((at.wrapping_add(shift), Span::append(&mut code.listing.text, text.iter().copied())));
            code.listing.holes.extend_from_slice(holes);
            (self.lines, self.holes) = (self.lines + 1, self.holes + holes.len());
        }
    }
}
