//! The instructions that generated code leaves to the runtime. One that would trap gives `None`, and changes nothing.

use std::ops::Range;

use subzero_image::wasm::{Header, Kind, Service};

use super::Result;
use super::calls::in_host;
use super::store::{State, header};

/// See [`subzero_image::wasm::Shared::Serve`].
pub unsafe extern "C" fn serve(context: usize, service: Service, first: u32, second: u32) -> u64 {
    // SAFETY: generated code passes its instance's context.
    unsafe {
        let number = *header(context, Header::Owner);
        in_host(context, &|store| store.state.serve(number, service, [first, second]).map(u64::from))
    }
}

/// The `count` positions from `start` on, if they are all below `length`.
fn within(start: u32, count: u32, length: usize) -> Option<Range<usize>> {
    (u64::from(start) + u64::from(count) <= length as u64)
        .then(|| start as usize..start as usize + count as usize)
}

impl State {
    fn serve(&mut self, number: usize, service: Service, indices: [u32; 2]) -> Result<u32> {
        // SAFETY: no code runs meanwhile.
        let area = unsafe { &(*self.shared).area };
        let words = [0, 1, 2].map(|index| area[index] as usize);
        let (operands, instance) = (words.map(|word| word as u32), &mut self.instances[number]);
        let outcome = match service {
            Service::MemoryGrow => {
                let key = instance.key(Kind::Memory, indices[0]);
                return Ok(self.grow_memory(key, operands[0]).unwrap_or(u32::MAX));
            }
            Service::TableGrow => {
                let key = instance.key(Kind::Table, indices[0]);
                return Ok(self.grow_table(key, operands[1], words[0]).unwrap_or(u32::MAX));
            }
            Service::MemoryInit => self.initialize_memory(number, indices, operands),
            Service::TableInit => self.initialize_table(number, indices, operands),
            Service::TableFill => {
                let elements = &mut self.tables[instance.key(Kind::Table, indices[0])].elements;
                within(operands[0], operands[2], elements.len()).map(|range| elements[range].fill(words[1]))
            }
            Service::TableCopy => {
                let keys = indices.map(|index| instance.key(Kind::Table, index));
                self.copy_table(keys, operands)
            }
            Service::DataDrop => instance.data.get_mut(indices[0] as usize).map(|segment| *segment = 0..0),
            Service::ElemDrop => {
                instance.elements.get_mut(indices[0] as usize).map(|segment| *segment = Vec::new())
            }
            Service::Throw => {
                let tag = instance.key(Kind::Tag, indices[0]);
                let exception = self.add_exception(tag, &area[..self.tag_parameters(tag).len()])?;
                self.collect_exceptions(exception)?;
                // SAFETY: as above.
                unsafe { (*self.shared).exception = exception };
                Some(())
            }
        };
        Ok(outcome.is_none().into())
    }

    pub fn initialize_memory(
        &mut self,
        number: usize,
        [memory, segment]: [u32; 2],
        [to, from, count]: [u32; 3],
    ) -> Option<()> {
        let instance = &self.instances[number];
        let span = &instance.data[segment as usize];
        // SAFETY: it is a part of the module's data, or empty.
        let source = unsafe {
            std::slice::from_raw_parts(
                (instance.module.0.data + span.start as usize) as *const u8,
                span.len(),
            )
        };
        copy(self.memories[instance.key(Kind::Memory, memory)].bytes_mut(), source, [to, from, count])
    }

    pub fn initialize_table(
        &mut self,
        number: usize,
        [table, segment]: [u32; 2],
        operands: [u32; 3],
    ) -> Option<()> {
        let instance = &self.instances[number];
        copy(
            &mut self.tables[instance.key(Kind::Table, table)].elements,
            &instance.elements[segment as usize],
            operands,
        )
    }

    fn copy_table(&mut self, keys: [usize; 2], [to, from, count]: [u32; 3]) -> Option<()> {
        if let Ok([destination, source]) = self.tables.get_disjoint_mut(keys) {
            return copy(&mut destination.elements, &source.elements, [to, from, count]);
        }
        let elements = &mut self.tables[keys[0]].elements;
        let (to, from) = (within(to, count, elements.len())?, within(from, count, elements.len())?);
        elements.copy_within(from, to.start);
        Some(())
    }
}

fn copy<T: Copy>(destination: &mut [T], source: &[T], [to, from, count]: [u32; 3]) -> Option<()> {
    let (to, from) = (within(to, count, destination.len())?, within(from, count, source.len())?);
    destination[to].copy_from_slice(&source[from]);
    Some(())
}
