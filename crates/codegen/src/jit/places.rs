//! From an address to the function that holds it, for all JITs of the process.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::{PoisonError, RwLock};

use super::memory;
use crate::output::catalog::{Catalog, SymbolKind};
use crate::output::layout::Layout;
use crate::output::linking::Linking;
use crate::output::{LineLog, LoggedRow};

/// By the start of each image. Its nodes are half empty, so they hold only pointers.
static IMAGES: RwLock<BTreeMap<usize, Box<Functions>>> = RwLock::new(BTreeMap::new());

/// A place in generated code.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The name of the function.
    pub function: String,
    /// How far the place is from the function's first byte.
    pub offset: usize,
    /// The reason that the instruction here holds, if it is a trap with one.
    pub trap_reason: Option<u8>,
    /// Where the instruction comes from, if its module has debug information.
    pub source: Option<SourcePlace>,
}

/// A place in the source of a module.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourcePlace {
    /// The path of the file.
    pub file: String,
    /// It counts from 1.
    pub line: u32,
    /// It counts from 1, and 0 is the whole line.
    pub column: u16,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}+{:#x}", self.function.escape_debug(), self.offset)
    }
}

/// The functions of an image.
pub struct Functions {
    start: usize,
    /// By rising offset: the bytes of each, and its name in `names`.
    list: Box<[(Range<u32>, Range<u32>)]>,
    names: Box<[u8]>,
    /// Its rows rise by their offsets, which are from `start`.
    lines: Option<Box<LineLog>>,
    linking: &'static Linking,
}

/// While it lives, [`locate`] knows an image.
pub struct Registration(usize);

/// The place of an instruction in code that any JIT holds. For a return address, ask for the byte before it.
pub fn locate(address: *const u8) -> Option<Place> {
    with_function(address as usize, |functions, code, name| Place {
        function: String::from_utf8_lossy(name).into(),
        offset: address as usize - code.start,
        // SAFETY: an image is withdrawn before its memory goes.
        trap_reason: (functions.linking.trap_reason)(unsafe { memory::bytes(address as usize..code.end) }),
        source: functions.source(code.start..address as usize + 1),
    })
}

/// A signal handler may ask this: a thread that holds the lock for writing raises no signal of its own.
pub fn is_generated(address: usize) -> bool {
    with_function(address, |_, _, _| ()).is_some()
}

fn with_function<T>(address: usize, look: impl FnOnce(&Functions, Range<usize>, &[u8]) -> T) -> Option<T> {
    let images = IMAGES.read().unwrap_or_else(PoisonError::into_inner);
    let (_, functions) = images.range(..=address).next_back()?;
    let later = functions.list.partition_point(|(code, _)| code.start as usize <= address - functions.start);
    let (code, name) = functions.get(later.checked_sub(1)?);
    code.contains(&address).then(|| look(functions, code, name))
}

impl Functions {
    pub fn of(
        object: &Catalog,
        log: &LineLog,
        layout: &Layout,
        start: usize,
        linking: &'static Linking,
    ) -> Self {
        let functions = object
            .symbols
            .iter()
            .enumerate()
            .filter(|(_, symbol)| symbol.kind == SymbolKind::Function && symbol.place.size != 0);
        // Shrinking them later would leave holes in the heap.
        let mut list = Vec::with_capacity(functions.clone().count());
        let mut names = Vec::with_capacity(functions.clone().map(|(_, symbol)| symbol.name.len()).sum());
        list.extend(functions.filter_map(|(index, symbol)| {
            let (offset, first) = (layout.symbol_offset(index)? as u32, names.len() as u32);
            names.extend_from_slice(&symbol.name);
            Some((offset..offset + symbol.place.size as u32, first..names.len() as u32))
        }));
        list.sort_by_key(|(code, _)| code.start);
        list.dedup_by_key(|(code, _)| code.start);
        let in_image = |row: &LoggedRow| {
            let function = layout.symbol_offset(object.module.functions[row.function].symbol.index())?;
            Some(LoggedRow { offset: function as u32 + row.offset, ..*row })
        };
        let lines = (!log.rows.is_empty()).then(|| {
            let mut rows: Vec<_> = log.rows.iter().filter_map(in_image).collect();
            rows.sort_by_key(|row| row.offset);
            Box::new(LineLog { rows, paths: log.paths.clone() })
        });
        Self { start, list: list.into(), names: names.into(), lines, linking }
    }

    /// That of the last row in `code`.
    fn source(&self, code: Range<usize>) -> Option<SourcePlace> {
        let address = |row: &LoggedRow| self.start + row.offset as usize;
        let LineLog { rows, paths } = self.lines.as_deref()?;
        let row = rows[..rows.partition_point(|row| address(row) < code.end)].last()?;
        (address(row) >= code.start && row.line != 0).then(|| SourcePlace {
            file: String::from_utf8_lossy(&paths[row.file as usize]).into(),
            line: row.line,
            column: row.column,
        })
    }

    fn get(&self, index: usize) -> (Range<usize>, &[u8]) {
        let (code, name) = &self.list[index];
        (
            self.start + code.start as usize..self.start + code.end as usize,
            &self.names[name.start as usize..name.end as usize],
        )
    }

    /// A line for each, as `perf` reads them.
    pub fn perf_map(&self) -> String {
        let all = (0..self.list.len()).map(|index| self.get(index));
        all.map(|(code, name)| format!("{:x} {:x} {}\n", code.start, code.len(), name.escape_ascii()))
            .collect()
    }

    pub fn register(self) -> Registration {
        let start = self.start;
        IMAGES.write().unwrap_or_else(PoisonError::into_inner).insert(start, Box::new(self));
        Registration(start)
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        IMAGES.write().unwrap_or_else(PoisonError::into_inner).remove(&self.0);
    }
}
