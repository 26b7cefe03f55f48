//! Labels, and the parts of the code whose size depends on where labels are.
//!
//! The encoder writes a draft in which each such part is one placeholder byte. Parts then start at their
//! smallest size and grow until all reach; or, in a single pass, start at their largest and shrink once. The draft is
//! copied to its final form around them.

use crate::backend::Target;
use crate::machine::{Code, Hole, Landed, Splice, Template, Unfinished};
use crate::support::{Span, index_type};

/// A stretch of the draft of up to this many bytes is copied as a block of this size, which needs no call.
const CHUNK: usize = 64;
/// After this many rounds of growth, the parts are sized in a single pass.
pub(super) const ROUNDS: usize = 12;
const FAR: i64 = i32::MAX as i64;
const SPLICE: Label = Label(u32::MAX - 1);

index_type! {
    /// A place in the code, which may be named before it is bound.
    Label
}

/// A branch, or any other use of a label, whose size depends on the distance. The default is never written.
pub trait LabelUse: Copy + Default + Send + 'static {
    /// The bytes that it needs when its label is `distance` bytes after its own first byte. It is at least 1, and
    /// never falls as the distance grows either way.
    fn size(self, distance: i64) -> u32;

    /// Appends exactly `reference.size` bytes, and their text.
    fn write(self, code: &mut Code, reference: &Reference);
}

/// The final place of a [`LabelUse`]. Offsets count from the function's start.
#[derive(Clone, Copy, Debug)]
pub struct Reference {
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
pub(super) struct Part<L> {
    /// Where its placeholder is in the draft.
    pub at: u32,
    size: u32,
    /// `Label::NONE` for padding, whose `base` is the alignment; or `SPLICE`, with an index as its `base`.
    pub label: Label,
    pub base: Label,
    pub kind: L,
}

/// A place in the draft, and the number of parts before it.
#[derive(Clone, Copy)]
pub(super) struct Position {
    pub at: u32,
    pub parts: u32,
}

#[derive(Clone, Default)]
pub struct Assembler<L> {
    /// Each template of inline assembly, with its part and the number of unwind rows before it.
    templates: Vec<(Template, usize, usize)>,
    /// Their bytes, once the assembler has made them.
    splices: Vec<Vec<u8>>,
    pub(super) labels: Vec<Position>,
    pub(super) parts: Vec<Part<L>>,
    /// For each part, where its label is: in the draft, and then in the final code. Labels are scattered, and
    /// the reads of them overlap only in loops of their own.
    targets: Vec<Option<Position>>,
    offsets: Vec<u32>,
    /// For each count of parts, how far that many move what follows them.
    pub(super) growth: Vec<i32>,
    pub(super) pieces: Vec<super::bundles::Piece>,
    single_pass: bool,
    /// Where the last label was bound or part ended.
    barrier: u32,
}

impl<L: LabelUse> Assembler<L> {
    /// Starts a function with `labels` unbound labels.
    pub fn reset(&mut self, labels: usize, single_pass: bool) {
        crate::support::refill(&mut self.labels, labels, Position { at: 0, parts: 0 });
        self.parts.clear();
        self.templates.clear();
        (self.barrier, self.single_pass) = (0, single_pass);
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
    pub fn refer(&mut self, kind: L, label: Label, base: Label, draft: &mut Code) {
        self.parts.push(Part { at: draft.offset(), size: 0, label, base, kind });
        draft.byte(0);
        self.barrier = draft.offset();
    }

    pub fn align(&mut self, log2: u8, draft: &mut Code) {
        self.refer(L::default(), Label::NONE, Label(1 << log2), draft);
    }

    pub fn splice(&mut self, template: Template, draft: &mut Code) {
        // The template may turn out to need more.
        self.align(0, draft);
        self.refer(L::default(), SPLICE, Label::new(self.templates.len()), draft);
        self.templates.push((template, self.parts.len() - 1, draft.unwind.len()));
    }

    pub fn awaits_splices(&self) -> bool {
        !self.templates.is_empty()
    }

    pub fn barrier(&self) -> u32 {
        self.barrier
    }

    #[inline]
    fn moved(&self, at: u32, parts: usize) -> u32 {
        at.wrapping_add_signed(self.growth[parts])
    }

    /// The final offset of a label.
    #[inline]
    pub fn offset(&self, label: Label) -> u32 {
        let position = self.labels[label.index()];
        self.moved(position.at, position.parts as usize)
    }

    /// Gives each part the size that it has at this distance from its label, and padding its largest or none.
    #[inline]
    fn assume(&mut self, distance: i64) {
        let mut growth = 0;
        self.growth.clear();
        self.growth.push(0);
        self.growth.extend(self.parts.iter_mut().map(|part| {
            part.size = match part.label {
                Label::NONE => (part.base.0 - 1) * u32::from(distance != 0),
                SPLICE => self.splices[part.base.index()].len() as u32,
                _ => part.kind.size(distance),
            };
            growth += part.size as i32 - 1;
            growth
        }));
    }

    /// Sizes each part for the present layout, but no lower than `least` says. Returns whether any grew.
    #[inline]
    fn resize(&mut self, least: impl Fn(&Part<L>) -> u32) -> bool {
        let growths = &mut self.growth[..=self.parts.len()];
        let (mut growth, mut old_growth, mut grew) = (0, 0, false);
        for (index, (part, target)) in self.parts.iter_mut().zip(&self.targets).enumerate() {
            if let Some(target) = target {
                // Earlier labels have moved in this round already; later ones have not.
                let own = if target.at <= part.at { growth } else { old_growth };
                let distance = target.at.wrapping_sub(part.at) as i32 + growths[target.parts as usize] - own;
                let size = part.kind.size(distance.into()).max(least(part));
                grew |= size > part.size;
                part.size = size;
            } else if part.label == Label::NONE {
                part.size = part.at.wrapping_add_signed(growth).wrapping_neg() & (part.base.0 - 1);
            }
            growth += part.size as i32 - 1;
            old_growth = std::mem::replace(&mut growths[index + 1], growth);
        }
        grew
    }

    fn size_parts(&mut self) {
        self.targets.clear();
        self.targets.extend(self.parts.iter().map(|part| self.labels.get(part.label.index()).copied()));
        if !self.single_pass {
            self.assume(0);
            // The first round also finds the padding.
            self.resize(|part| part.size);
            if (0..ROUNDS).any(|_| !self.resize(|part| part.size)) {
                return;
            }
        }
        self.assume(FAR);
        self.resize(|_| 0);
    }

    /// Writes the final form of `draft` to `code`. Where that has offsets of labels, the draft has their numbers.
    pub fn finish<T: Target>(&mut self, draft: &mut Code, code: &mut Code) {
        self.size_parts();
        self.place_labels(draft, code);
        let moved = |target: Position| target.at.wrapping_add_signed(self.growth[target.parts as usize]);
        self.offsets.clear();
        self.offsets.extend(self.targets.iter().map(|target| target.map_or(0, moved)));
        let (mut copied, end) = (Copied::default(), draft.offset());
        draft.bytes.extend_from_slice(&[0; CHUNK]);
        for (part, &target) in self.parts.iter().zip(&self.offsets) {
            copied.copy_up_to(part.at, draft, code);
            copied.bytes += 1;
            if part.label == Label::NONE {
                crate::machine::text!(code, ".p2align {}", part.base.0.ilog2());
                T::pad(code, part.size);
            } else if part.label == SPLICE {
                code.bytes.extend_from_slice(&self.splices[part.base.index()]);
            } else {
                let base = if part.base == Label::NONE { 0 } else { self.offset(part.base) };
                let offset = code.offset();
                part.kind.write(code, &Reference { size: part.size, offset, target, base });
                debug_assert_eq!(code.offset(), offset + part.size);
            }
        }
        copied.copy_up_to(end, draft, code);
        self.move_rows(&draft.unwind, &mut code.unwind);
        if !draft.locations.is_empty() {
            self.move_rows(&draft.locations, &mut code.locations);
            self.move_rows(&draft.marks, &mut code.marks);
        }
        self.move_rows(&draft.contents, &mut code.contents);
        self.move_rows(&draft.steps, &mut code.steps);
    }

    pub(super) fn place_labels(&self, draft: &mut Code, code: &mut Code) {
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
        for label in draft.exceptions.funclets.iter_mut().flat_map(|funclets| funclets.offsets_mut()) {
            *label = self.offset(Label(*label));
        }
        draft.stack_maps.iter_mut().for_each(|map| map.offset = self.offset(Label(map.offset)));
        std::mem::swap(&mut draft.stack_maps, &mut code.stack_maps);
        std::mem::swap(&mut draft.labels, &mut code.labels);
        std::mem::swap(&mut draft.long_literals, &mut code.long_literals);
        std::mem::swap(&mut draft.exceptions, &mut code.exceptions);
        std::mem::swap(&mut draft.prefix, &mut code.prefix);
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

/// Keeps a function until its templates are assembled.
pub(super) fn postpone<T: Target>(assembler: &Assembler<T::LabelUse>, draft: &Code) -> Unfinished {
    let (mut assembler, mut draft) = (assembler.clone(), draft.clone());
    let templates = assembler.templates.iter().map(|entry| entry.0.clone()).collect();
    let finish = move |splices: Vec<Splice>, code: &mut Code| {
        for (&(_, part, _), Splice { bytes, align_log2 }) in assembler.templates.iter().zip(splices) {
            assembler.parts[part - 1].base = Label(1 << align_log2);
            draft.align_log2 = draft.align_log2.max(align_log2);
            assembler.splices.push(bytes);
        }
        code.reset(false);
        assembler.finish::<T>(&mut draft, code);
        let landed = |&(ref template, part, rows_before): &(Template, usize, usize)| {
            let labels = template.holes.iter().filter_map(|hole| match *hole {
                Hole::Label(label) => Some(assembler.offset(Label(label))),
                Hole::Name(_) => None,
            });
            Landed {
                offset: assembler.moved(assembler.parts[part].at, part),
                rows_before,
                labels: labels.collect(),
            }
        };
        assembler.templates.iter().map(landed).collect()
    };
    Unfinished { templates, finish: Box::new(finish), description: None }
}

/// How much of each table of the draft is in the final code.
#[derive(Default)]
pub(super) struct Copied {
    pub bytes: u32,
    relocations: usize,
    lines: usize,
    holes: usize,
}

impl Copied {
    #[inline(always)]
    pub(super) fn copy_up_to(&mut self, end: u32, draft: &Code, code: &mut Code) {
        let shift = code.offset().wrapping_sub(self.bytes);
        let (rest, count) = (&draft.bytes[self.bytes as usize..], (end - self.bytes) as usize);
        match rest.first_chunk::<CHUNK>() {
            Some(chunk) if count <= CHUNK => {
                code.bytes.extend_from_slice(chunk);
                code.bytes.truncate(code.bytes.len() - CHUNK + count);
            }
            _ => code.bytes.extend_from_slice(&rest[..count]),
        }
        self.bytes = end;
        while let Some(&(mut relocation)) =
            draft.relocations.get(self.relocations).filter(|next| next.offset < end)
        {
            relocation.offset = relocation.offset.wrapping_add(shift);
            code.relocations.push(relocation);
            self.relocations += 1;
        }
        if draft.listing.enabled {
            self.copy_lines(end, shift, draft, code);
        }
    }

    #[cold]
    pub(super) fn copy_lines(&mut self, end: u32, shift: u32, draft: &Code, code: &mut Code) {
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
