//! perf's jitdump: a file with the code and the lines of each function, from which `perf inject` makes objects.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Mutex;

use super::lock;
use super::system::process::{now, open_for_perf, show_to_perf, thread_number};
use crate::output::catalog::{Catalog, SymbolKind};
use crate::output::{LineLog, Placement};
use crate::support::{Result, error};

const MAGIC: u32 = 0x4a69_5444;
const VERSION: u32 = 1;
const HEADER_BYTES: u32 = 40;
const RECORD_HEADER_BYTES: usize = 16;
const CODE_LOAD: u32 = 0;
const DEBUG_INFO: u32 = 2;

/// perf expects one file for a process. It is kept with that process, which a fork changes, and the count of its functions.
static DUMP: Mutex<Option<(u32, File, u64)>> = Mutex::new(None);

/// Starts the file in `folder`, unless the process has one.
pub fn open(folder: &Path, machine: u16) -> Result<()> {
    let (mut dump, process) = (lock(&DUMP), std::process::id());
    if dump.as_ref().is_none_or(|dump| dump.0 != process) {
        let path = folder.join(format!("jit-{process}.dump"));
        let file = create(&path, process, machine)
            .map_err(|cause| error!(System, "cannot write {}: {cause}", path.display()))?;
        *dump = Some((process, file, 0));
    }
    Ok(())
}

fn create(path: &Path, process: u32, machine: u16) -> io::Result<File> {
    let mut file =
        open_for_perf(File::options().read(true).write(true).create(true).truncate(true), path, true)?;
    let words = [MAGIC, VERSION, HEADER_BYTES, machine.into(), 0, process].map(u32::to_ne_bytes);
    file.write_all(&[words.as_flattened(), [now(), 0].map(u64::to_ne_bytes).as_flattened()].concat())?;
    show_to_perf(&file).map(|()| file)
}

fn add_record(out: &mut Vec<u8>, kind: u32, parts: &[&[u8]]) {
    let size = RECORD_HEADER_BYTES + parts.iter().map(|part| part.len()).sum::<usize>();
    out.extend([kind, size as u32].map(u32::to_ne_bytes).as_flattened());
    out.extend(now().to_ne_bytes());
    parts.iter().for_each(|part| out.extend(*part));
}

/// Appends the functions of a module that has just been loaded. `read` gives so many bytes from an address in it.
pub fn add(
    object: &Catalog,
    placement: &Placement,
    log: &LineLog,
    read: impl Fn(u64, usize) -> Vec<u8>,
) -> Result<()> {
    let mut dump = lock(&DUMP);
    let Some((process, file, count)) = dump.as_mut().filter(|dump| dump.0 == std::process::id()) else {
        return Ok(());
    };
    let thread = thread_number();
    let mut rows_of = vec![&[][..]; object.symbols.len()];
    for rows in log.rows.chunk_by(|a, b| a.function == b.function) {
        rows_of[object.module.functions[rows[0].function].symbol.index()] = rows;
    }
    let (mut records, mut lines) = (Vec::new(), Vec::new());
    for (symbol, rows) in object.symbols.iter().zip(rows_of) {
        if symbol.kind != SymbolKind::Function || symbol.place.size == 0 || !symbol.has_address() {
            continue;
        }
        let (address, size) =
            (placement.sections[symbol.place.section.index()] + symbol.place.offset, symbol.place.size);
        let rows: Vec<_> = rows.iter().filter(|row| row.line != 0).collect();
        if let Some(last) = rows.last() {
            lines.clear();
            // The last entry only says where the one before ends.
            for (offset, row) in rows.iter().map(|row| (row.offset.into(), row)).chain([(size, last)]) {
                lines.extend((address + offset).to_ne_bytes());
                lines.extend([row.line, 0].map(u32::to_ne_bytes).as_flattened());
                lines.extend(log.paths[row.file as usize].iter().chain(&[0]));
            }
            add_record(
                &mut records,
                DEBUG_INFO,
                &[[address, rows.len() as u64 + 1].map(u64::to_ne_bytes).as_flattened(), &lines],
            );
        }
        let (ids, numbers) = (
            [*process, thread].map(u32::to_ne_bytes),
            [address, address, size, *count].map(u64::to_ne_bytes),
        );
        add_record(
            &mut records,
            CODE_LOAD,
            &[ids.as_flattened(), numbers.as_flattened(), &symbol.name, &[0], &read(address, size as usize)],
        );
        *count += 1;
    }
    file.write_all(&records).map_err(|cause| error!(System, "cannot write the jitdump: {cause}"))
}
