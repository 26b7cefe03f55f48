//! The layout of confined code on a machine with bundles.
//!
//! The draft is cut into instructions, which its [seams](Seam) join into *runs*. A run that would cross the end of a
//! bundle moves to the next one, and one that ends in a call moves to its end. The gap before it is closed by
//! prefixes on earlier instructions as far as the machine has any, since those take no time to run, and then by no-ops.
//! Branches grow until all reach, as without bundles.

use std::ops::Range;

use super::assembler::{Assembler, Copied, Position, ROUNDS};
use super::{Label, LabelUse, Reference};
use crate::machine::{Code, Seam, text};

/// How a machine's sandbox cuts code into aligned bundles, at whose starts all indirect branches land.
pub struct Bundles {
    pub log2: u8,
    /// The log2 of the size of an entry of a jump table.
    pub entry_log2: u8,
    /// Whether such an entry tells where its target is, rather than branching there itself.
    pub lands_on_cases: bool,
    /// For the bytes of an instruction: a prefix that does not change what it does, and how many it may take.
    pub idle_prefix: fn(&[u8]) -> (u8, u8),
    /// Appends no-ops of so many bytes in all, with their text.
    pub pad: fn(&mut Code, u32),
}

/// The size of a function, so that one direct branch reaches across it on every machine, with no need for a guard.
pub(super) const MAX_CONFINED_BYTES: u32 = 31 << 20;
const NO_PART: u32 = u32::MAX;

/// An instruction or a part of the draft.
#[derive(Clone, Copy, Default)]
pub(super) struct Piece {
    at: u32,
    part: u32,
    /// Without prefixes.
    size: u32,
    is_tied: bool,
    ends_bundle: bool,
    leaves: bool,
    prefix: u8,
    most_prefixes: u8,
    /// In the final code: where the piece before it ends, and the bytes of no-ops and of prefixes that come next.
    start: u32,
    nops: u32,
    prefixes: u8,
}

impl Piece {
    /// Where a branch to it goes: past the no-ops, unless an indirect one may need the start of the bundle.
    fn entry(&self, mask: u32) -> u32 {
        if self.start & mask == 0 { self.start } else { self.start + self.nops }
    }

    fn body(&self) -> u32 {
        self.start + self.nops + u32::from(self.prefixes)
    }
}

/// Lengthens `pieces` by up to `wanted` bytes, evenly since processors decode few prefixes fastest. Returns by how many.
fn add_prefixes(pieces: &mut [Piece], wanted: u32) -> u32 {
    let mut added = 0;
    loop {
        let before = added;
        for piece in pieces.iter_mut().filter(|piece| piece.prefixes < piece.most_prefixes) {
            if added < wanted {
                piece.prefixes += 1;
                added += 1;
            }
        }
        if added == before {
            break;
        }
    }
    for index in 1..pieces.len() {
        pieces[index].start = pieces[index - 1].body() + pieces[index - 1].size;
    }
    added
}

impl<L: LabelUse> Assembler<L> {
    /// As [`Assembler::finish`], for a draft that lists each instruction and ends in an alignment to a bundle.
    #[inline(never)]
    pub fn finish_in_bundles(&mut self, bundles: &Bundles, draft: &mut Code, code: &mut Code) {
        let mask = (1 << bundles.log2) - 1;
        let mut pieces = std::mem::take(&mut self.pieces);
        self.cut(bundles, draft, &mut pieces);
        // From here on a label has its piece in place of a count of parts, and later its final offset.
        for label in &mut self.labels {
            label.parts = pieces.partition_point(|piece| piece.at < label.at) as u32;
        }
        let mut round = 0;
        while {
            self.lay_out(&mut pieces, mask);
            round += 1;
            self.grow(&mut pieces, mask, round > ROUNDS)
        } {}
        for label in &mut self.labels {
            *label = Position { at: pieces[label.parts as usize].entry(mask), parts: 0 };
        }
        self.growth.clear();
        self.growth.push(0);
        self.place_labels(draft, code);
        self.write_pieces(bundles, &pieces, draft, code);
        move_rows(&pieces, &draft.unwind, &mut code.unwind);
        move_rows(&pieces, &draft.locations, &mut code.locations);
        move_rows(&pieces, &draft.marks, &mut code.marks);
        move_rows(&pieces, &draft.contents, &mut code.contents);
        move_rows(&pieces, &draft.steps, &mut code.steps);
        self.pieces = pieces;
    }

    fn cut(&self, bundles: &Bundles, draft: &Code, pieces: &mut Vec<Piece>) {
        pieces.clear();
        let mut starts = draft.listing.lines.iter().map(|line| line.0).peekable();
        let (mut seams, mut parts) = (draft.seams.iter().peekable(), (0..).zip(&self.parts).peekable());
        let mut at = 0;
        while let Some(&(number, part)) = parts.peek() {
            let mut piece = Piece { at, part: NO_PART, ..Piece::default() };
            if part.at == at {
                piece.part = number;
                piece.size = if part.label == Label::NONE { 0 } else { part.kind.size(0) };
                parts.next();
                at += 1;
            } else {
                while starts.next_if(|&start| start <= at).is_some() {}
                at = starts.peek().map_or(part.at, |&start| start.min(part.at));
                piece.size = at - piece.at;
                (piece.prefix, piece.most_prefixes) =
                    (bundles.idle_prefix)(&draft.bytes[piece.at as usize..at as usize]);
            }
            piece.is_tied = seams.next_if(|&&seam| seam == (piece.at, Seam::Tied)).is_some();
            piece.ends_bundle = seams.next_if(|&&seam| seam == (at, Seam::BundleEnd)).is_some();
            piece.leaves = seams.next_if(|&&seam| seam == (at, Seam::Unreached)).is_some();
            pieces.push(piece);
        }
        debug_assert!(seams.next().is_none() && at == draft.offset());
    }

    /// The alignment that `piece` stands for, if it does.
    fn alignment(&self, piece: &Piece) -> Option<u32> {
        self.parts.get(piece.part as usize).filter(|part| part.label == Label::NONE).map(|part| part.base.0)
    }

    fn run_from(pieces: &[Piece], first: usize) -> Range<usize> {
        let is_alone = pieces[first].size == 0;
        let joined = pieces[first..].windows(2).take_while(|pair| pair[1].is_tied && !pair[0].ends_bundle);
        first..first + 1 + if is_alone { 0 } else { joined.count() }
    }

    /// Places the pieces at their present sizes.
    fn lay_out(&self, pieces: &mut [Piece], mask: u32) {
        // The pieces from `movable` on lie in the bundle that is being filled, after anything that is aligned.
        let (mut first, mut movable, mut offset) = (0, 0, 0u32);
        while first < pieces.len() {
            let run = Self::run_from(pieces, first);
            let size: u32 = pieces[run.clone()].iter().map(|piece| piece.size).sum();
            debug_assert!(size <= mask + 1);
            let (alignment, left) = (self.alignment(&pieces[first]), offset.wrapping_neg() & mask);
            let gap = match alignment {
                Some(alignment) => offset.wrapping_neg() & (alignment - 1),
                None if pieces[run.end - 1].ends_bundle => (offset + size).wrapping_neg() & mask,
                None if size > left => left,
                None => 0,
            };
            let mut nops = gap;
            if gap != 0 && left != 0 && !pieces[first - 1].leaves {
                nops -= add_prefixes(&mut pieces[movable..first], gap.min(left));
            }
            offset += gap - nops;
            for piece in &mut pieces[run.clone()] {
                (piece.start, piece.nops, piece.prefixes) = (offset, std::mem::take(&mut nops), 0);
                offset = piece.body() + piece.size;
            }
            if alignment.is_some() || offset & mask == 0 {
                movable = run.end;
            } else if pieces[first].body() & mask == 0 {
                movable = first;
            }
            first = run.end;
        }
    }

    /// Makes each part as large as its distance needs, or as any may if `is_last`. Returns whether any grew.
    fn grow(&self, pieces: &mut [Piece], mask: u32, is_last: bool) -> bool {
        let mut grew = false;
        for index in 0..pieces.len() {
            let Some(part) = self.parts.get(pieces[index].part as usize) else { continue };
            let Some(label) = self.labels.get(part.label.index()) else { continue };
            let distance =
                i64::from(pieces[label.parts as usize].entry(mask)) - i64::from(pieces[index].body());
            let size = part.kind.size(if is_last { MAX_CONFINED_BYTES.into() } else { distance });
            if size > pieces[index].size {
                (pieces[index].size, grew) = (size, true);
            }
        }
        grew
    }

    fn write_pieces(&self, bundles: &Bundles, pieces: &[Piece], draft: &mut Code, code: &mut Code) {
        let (mut copied, mask) = (Copied::default(), (1 << bundles.log2) - 1);
        // The line of an instruction must follow its padding, so lines are copied here.
        draft.listing.enabled = false;
        for piece in pieces.iter().filter(|it| it.part != NO_PART || it.body() != it.start) {
            if code.listing.enabled && piece.at > 0 {
                copied.copy_lines(piece.at - 1, code.offset().wrapping_sub(copied.bytes), draft, code);
            }
            copied.copy_up_to(piece.at, draft, code);
            let end = piece.start + piece.nops;
            while code.offset() < end {
                (bundles.pad)(code, end.min((code.offset() | mask) + 1) - code.offset());
            }
            if piece.prefixes != 0 {
                text!(code, ".fill {}, 1, {:#x}", piece.prefixes, piece.prefix);
                code.bytes.resize(piece.body() as usize, piece.prefix);
            }
            debug_assert_eq!(code.offset(), piece.body());
            let Some(part) = self.parts.get(piece.part as usize) else { continue };
            copied.bytes += 1;
            if part.label != Label::NONE {
                let base = if part.base == Label::NONE { 0 } else { self.offset(part.base) };
                let target = self.offset(part.label);
                part.kind.write(code, &Reference { size: piece.size, offset: piece.body(), target, base });
            }
        }
    }
}

/// A row takes effect where the piece before it ends.
fn move_rows<R: Copy>(pieces: &[Piece], rows: &[(u32, R)], moved: &mut Vec<(u32, R)>) {
    let mut index = 0;
    moved.extend(rows.iter().map(|&(at, row)| {
        index += pieces[index..pieces.len() - 1].iter().take_while(|piece| piece.at < at).count();
        (pieces[index].start, row)
    }));
}
