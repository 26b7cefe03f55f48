//! Does what a program asks for. Most calls give 0 or the number of an error.

use std::io::Write;
use std::time::Duration;

use super::memory::Backing;
use super::process::{Exit, Process, Thread};
use crate::files::{Errno, Result};
use crate::pexe::calls::{self, CALLS, Call, MAX_ARGUMENTS};
use crate::region::{Access, PAGE_BYTES};
use crate::system;

/// Native Client numbers errors as most of Linux does, but MIPS differs after `ERANGE`.
fn error_number(error: Errno) -> u32 {
    match error {
        Errno::DEADLK => 35,
        Errno::NAMETOOLONG => 36,
        Errno::NOSYS => 38,
        Errno::NOTEMPTY => 39,
        Errno::LOOP => 40,
        Errno::OVERFLOW => 75,
        Errno::OPNOTSUPP => 95,
        Errno::TIMEDOUT => 110,
        Errno::DQUOT => 122,
        _ if error.raw_os_error() <= Errno::RANGE.raw_os_error() => error.raw_os_error() as u32,
        _ => error_number(Errno::IO),
    }
}

impl Thread {
    /// Both `number` and `frame`, the address of the arguments, are the program's choice.
    pub fn serve(&self, number: u32, frame: u32) -> u64 {
        self.try_serve(number, frame).unwrap_or_else(|error| error_number(error).into())
    }

    fn try_serve(&self, number: u32, frame: u32) -> Result<u64> {
        let process = &self.process;
        let &(call, ..) = CALLS.get(number as usize).ok_or(Errno::NOSYS)?;
        let bytes: [u8; 8 * MAX_ARGUMENTS] = process.memory.array(frame)?;
        let wide: [u64; MAX_ARGUMENTS] =
            std::array::from_fn(|index| u64::from_le_bytes(bytes.as_chunks().0[index]));
        let [a, b, c, d, ..] = wide.map(|argument| argument as u32);
        match call {
            Call::Query => return Ok(process.query(a, b, c).unwrap_or(0).into()),
            Call::ThreadPointer => return Ok(self.context.thread_pointer().into()),
            Call::Remainder => return Ok((f64::from_bits(wide[0]) % f64::from_bits(wide[1])).to_bits()),
            Call::SingleRemainder => return Ok((f32::from_bits(a) % f32::from_bits(b)).to_bits().into()),
            Call::Returned => self.exit.set(Some(Exit::Returned)),
            Call::Exit => self.exit.set(Some(Exit::Process(a as u8, frame))),
            Call::ExitThread => self.exit.set(Some(Exit::Thread(a))),
            Call::SetThreadPointer => self.context.set_thread_pointer(a),
            Call::CreateThread => process.spawn(a, None, b, c)?,
            // A priority is only a hint.
            Call::SetPriority => {}
            Call::Yield => std::thread::yield_now(),
            Call::Wait => {
                let deadline = (c != 0).then(|| process.time(c, 1)).transpose()?;
                system::wait(process.memory.futex(a)?, b, deadline)?;
            }
            Call::Wake => process.memory.put(c, system::wake(process.memory.futex(a)?, b)?)?,
            Call::Map => process.map(a, b, c, d, wide[4] as u32, wide[5])?,
            Call::Unmap => process.memory.unmap(a, b)?,
            Call::Protect => process.memory.protect(a, b, access(c)?)?,
            Call::TimeOfDay => process.put_time(a, system::clock(0)?, 1000)?,
            Call::Clock => process.memory.put(a, system::clock(2)?.as_micros() as u32)?,
            Call::Sleep => std::thread::sleep(process.time(a, 1)?),
            Call::ClockTime => process.put_time(b, system::clock(a)?, 1)?,
            Call::ClockResolution if b == 0 => _ = system::clock_resolution(a)?,
            Call::ClockResolution => process.put_time(b, system::clock_resolution(a)?, 1)?,
            Call::Configuration => process.memory.put(b, configuration(a)?)?,
            Call::ProcessId => process.memory.put(a, std::process::id())?,
            Call::Random => process.fill(a, b, c, system::random)?,
            Call::PrintBlockCount => {
                let name = process.memory.text(d)?;
                let line = format!("{}\t{}\t{}\n", wide[2], name.escape_ascii(), wide[4] as u32);
                rustix::io::write(process.files.get(a)?.fd(), line.as_bytes())?;
            }
            _ if (Call::Open as u32..=Call::SetTimes as u32).contains(&number) => {
                process.serve_path(call, wide)?
            }
            _ => process.serve_descriptor(call, wide)?,
        }
        Ok(0)
    }
}

fn configuration(name: u32) -> Result<u32> {
    const PROCESSORS: u32 = 1;
    const PAGE_SIZE: u32 = 2;
    match name {
        PROCESSORS => Ok(std::thread::available_parallelism().map_or(1, |count| count.get() as u32)),
        PAGE_SIZE => Ok(PAGE_BYTES as u32),
        _ => Err(Errno::INVAL),
    }
}

/// No program can make code.
fn access(protection: u32) -> Result<Access> {
    match protection {
        0 => Ok(Access::None),
        1 => Ok(Access::Read),
        2 | 3 => Ok(Access::Write),
        _ => Err(Errno::INVAL),
    }
}

impl Process {
    /// Fills the table of an interface, and gives its size.
    fn query(&self, name: u32, table: u32, room: u32) -> Option<u32> {
        let name = self.memory.text(name).ok()?;
        let Some(numbers) = calls::interface(&name) else {
            // The program goes on, since some fall back to the console.
            if name.windows(5).any(|word| word == b"ppapi") {
                let (program, name) = (&self.name, name.escape_ascii());
                let only = "Subzero runs only console programs";
                _ = writeln!(
                    std::io::stderr(),
                    "{program}: this program asks for a web browser's interfaces ({name}), but {only}"
                );
            }
            return None;
        };
        let bytes = Vec::from_iter(self.calls[numbers].iter().flat_map(|address| address.to_le_bytes()));
        let size = bytes.len() as u32;
        (size <= room && self.memory.write(table, &bytes).is_ok()).then_some(size)
    }

    fn map(
        &self,
        place: u32,
        size: u32,
        protection: u32,
        flags: u32,
        number: u32,
        offset: u64,
    ) -> Result<()> {
        const SHARED: u32 = 1;
        const FIXED: u32 = 0x10;
        const ANONYMOUS: u32 = 0x20;
        self.memory.check(place, 4, Access::Write)?;
        let fixed = (flags & FIXED != 0).then_some(u32::from_le_bytes(self.memory.array(place)?));
        let file = (flags & ANONYMOUS == 0).then(|| self.files.get(number)).transpose()?;
        let backing = file.as_ref().map(|file| Backing(file.fd(), offset, flags & SHARED != 0));
        let start = self.memory.map(fixed, size, access(protection)?, backing)?;
        if fixed.is_none() { self.memory.put(place, start) } else { Ok(()) }
    }

    /// Reads a `timespec` or a `timeval`: 8 bytes of seconds, and 4 of units of so many nanoseconds.
    pub fn time(&self, address: u32, unit: u32) -> Result<Duration> {
        let [seconds @ .., a, b, c, d] = self.memory.array::<12>(address)?;
        let seconds = i64::from_le_bytes(seconds).try_into().map_err(|_| Errno::INVAL)?;
        let fraction =
            u32::from_le_bytes([a, b, c, d]).checked_mul(unit).filter(|&fraction| fraction < 1_000_000_000);
        Ok(Duration::new(seconds, fraction.ok_or(Errno::INVAL)?))
    }

    fn put_time(&self, address: u32, time: Duration, unit: u32) -> Result<()> {
        self.memory.write(
            address,
            &[&time.as_secs().to_le_bytes()[..], &(time.subsec_nanos() / unit).to_le_bytes()].concat(),
        )
    }
}
