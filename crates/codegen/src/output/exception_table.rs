//! A function's language-specific data area: the table in which personality routines find landing pads.
//!
//! After a header come the call sites, which must cover the whole function, as C++ ends the program at an
//! exception from anywhere else. Each may name a chain of actions. An action is a selector: positive ones
//! count backwards into the type table, and negative ones forwards into the filters that follow it.

use gimli::constants as dw;
use rustc_hash::FxHashMap;

use super::catalog::Name;
use super::stream::{Expression, Leb128, Stream};
use crate::ir::{FunctionHeader, SymbolId};
use crate::machine::{Action, Code, Exceptions, Unwinding};
use crate::support::Span;

/// The encoding of pointers to code and to exception tables.
pub const RELATIVE: u8 = dw::DW_EH_PE_pcrel.0 | dw::DW_EH_PE_sdata4.0;
/// The encoding of pointers to personality routines and type information.
pub const INDIRECT: u8 = dw::DW_EH_PE_indirect.0 | RELATIVE;

/// The size of every pointer and offset in the table.
pub const FIELD: u8 = 4;
pub const ALIGN_LOG2: u8 = 2;

/// The function's personality routine, if it has any work to do.
pub fn personality(header: &FunctionHeader, code: &Code) -> Option<SymbolId> {
    header.personality.filter(|_| !code.exceptions.ranges.is_empty() || code.exceptions.funclets.is_some())
}

struct CallSite {
    start: u32,
    end: u32,
    /// 0 for none.
    landing: u32,
    /// One more than an offset into `actions`, or 0 for none.
    action: usize,
}

/// Writes tables, with buffers that it keeps between them.
#[derive(Default)]
pub struct ExceptionTable {
    sites: Vec<CallSite>,
    actions: Vec<u8>,
    chains: FxHashMap<Span, usize>,
    /// Lists of type selectors, each ended by 0.
    filters: Vec<u32>,
    /// The size of `filters`, in the unit that selectors count.
    filters_size: usize,
    scratch: Vec<u8>,
}

impl ExceptionTable {
    /// Writes the table of `function` at the current place, which must be aligned.
    pub fn write<'a>(&mut self, out: &mut impl Stream<'a>, function: usize, code: &Code) {
        let is_ehabi = matches!(out.catalog().platform.unwinding, Unwinding::Ehabi(_));
        let types = &code.exceptions.types;
        self.collect(code, is_ehabi);

        let padding = self.write_header(out, types.len(), is_ehabi);
        for site in &self.sites {
            for (from, to) in [(0, site.start), (site.start, site.end), (0, site.landing)] {
                out.field(FIELD, Expression::Distance { function, from, to });
            }
            self.scratch.clear();
            self.scratch.unsigned(site.action as u64);
            out.bytes(&self.scratch);
        }
        out.bytes(&self.actions);
        out.zeros(padding as u64);
        for &symbol in types.iter().rev() {
            write_type(out, symbol, is_ehabi);
        }
        self.scratch.clear();
        for &selector in &self.filters {
            if is_ehabi {
                write_type(out, selector.checked_sub(1).and_then(|index| types[index as usize]), true);
            } else {
                self.scratch.unsigned(selector.into());
            }
        }
        out.bytes(&self.scratch);
    }

    /// Returns the padding that aligns the type table.
    fn write_header<'a>(&mut self, out: &mut impl Stream<'a>, types: usize, is_ehabi: bool) -> usize {
        /// The encodings of landing pads and of types, then the distance to the end of the type table.
        const FIXED_PART: usize = 6;
        let field = usize::from(FIELD);
        let sites: usize = self.sites.iter().map(|site| 3 * field + leb128_size(site.action)).sum();
        let body = 1 + leb128_size(sites) + sites + self.actions.len();
        let padding = (FIXED_PART + body).next_multiple_of(field) - (FIXED_PART + body);
        let to_types_end = body + padding + types * field;

        self.scratch.clear();
        self.scratch.extend([dw::DW_EH_PE_omit.0, if is_ehabi { dw::DW_EH_PE_absptr.0 } else { INDIRECT }]);
        // A LEB128 number of fixed length, so that the padding does not depend on it.
        self.scratch.extend([0, 7, 14].map(|shift| (to_types_end >> shift) as u8 | 0x80));
        self.scratch.extend([(to_types_end >> 21) as u8, dw::DW_EH_PE_udata4.0]);
        self.scratch.unsigned(sites as u64);
        out.bytes(&self.scratch);
        padding
    }

    fn collect(&mut self, code: &Code, is_ehabi: bool) {
        self.sites.clear();
        self.actions.clear();
        self.chains.clear();
        self.chains.shrink_to(256);
        self.filters.clear();
        self.filters_size = 0;
        let mut covered = 0;
        for range in &code.exceptions.ranges {
            self.add_site(CallSite { start: covered, end: range.start, landing: 0, action: 0 });
            let action = self.chain(&code.exceptions, range.actions, is_ehabi);
            self.add_site(CallSite { start: range.start, end: range.end, landing: range.landing, action });
            covered = range.end;
        }
        self.add_site(CallSite { start: covered, end: code.bytes.len() as u32, landing: 0, action: 0 });
    }

    fn add_site(&mut self, site: CallSite) {
        match self.sites.last_mut() {
            Some(last) if (last.landing, last.action) == (site.landing, site.action) => last.end = site.end,
            _ if site.start < site.end => self.sites.push(site),
            _ => {}
        }
    }

    /// Finds or adds the chain of actions in `span`, and returns it as a [`CallSite::action`].
    fn chain(&mut self, exceptions: &Exceptions, span: Span, is_ehabi: bool) -> usize {
        let actions = &exceptions.actions[span.range()];
        if matches!(actions, [] | [Action::Cleanup]) {
            return 0;
        }
        *self.chains.entry(span).or_insert_with(|| {
            let first = self.actions.len() + 1;
            for (position, &action) in actions.iter().enumerate() {
                self.actions.signed(match action {
                    Action::Catch(selector) => selector.into(),
                    Action::Cleanup => 0,
                    Action::Filter(types) => {
                        let selector = -1 - self.filters_size as i64;
                        for &entry in exceptions.filters[types.range()].iter().chain(&[0]) {
                            self.filters.push(entry);
                            self.filters_size += if is_ehabi { 1 } else { leb128_size(entry as usize) };
                        }
                        selector
                    }
                });
                // The distance from this byte to the next action, or 0 at the end of the chain.
                self.actions.push((position + 1 < actions.len()).into());
            }
            first
        })
    }
}

fn write_type<'a>(out: &mut impl Stream<'a>, symbol: Option<SymbolId>, is_ehabi: bool) {
    match symbol {
        None => out.zeros(FIELD.into()),
        Some(symbol) if is_ehabi => out.field(FIELD, Expression::TypeReference(Name::from(symbol))),
        Some(symbol) => {
            let pointer = out.catalog().indirect(symbol);
            out.field(FIELD, pointer);
        }
    }
}

fn leb128_size(value: usize) -> usize {
    gimli::leb128::write::uleb128_size(value as u64)
}
