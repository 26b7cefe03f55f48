//! `poll_oneoff`: waits for the first of some clocks and descriptors.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags};

use super::{Call, errors, number_in};
use crate::files::{Errno, Open, Result};
use crate::system;

const MAX_SUBSCRIPTIONS: u32 = 1 << 16;
const HUNG_UP: u64 = 1;

enum Awaited {
    /// So long from the start of the call.
    Time(Duration),
    File(Arc<Open>, PollFlags),
}

fn awaited(call: &Call, subscription: &[u8; 48]) -> Result<Awaited> {
    let which = number_in(&subscription[16..20]) as u32;
    match subscription[8] {
        0 => {
            let (time, now) = (Duration::from_nanos(number_in(&subscription[24..32])), system::clock(which)?);
            Ok(Awaited::Time(if subscription[40] & 1 != 0 { time.saturating_sub(now) } else { time }))
        }
        1 => Ok(Awaited::File(call.wasi.files.get(which)?, PollFlags::IN)),
        2 => Ok(Awaited::File(call.wasi.files.get(which)?, PollFlags::OUT)),
        _ => Err(Errno::INVAL),
    }
}

pub fn poll(call: &mut Call) -> Result<()> {
    let ([input, output, count, stored, ..], start) = (call.words, Instant::now());
    if !(1..=MAX_SUBSCRIPTIONS).contains(&count) {
        return Err(Errno::INVAL);
    }
    let subscriptions = call.records(input, count)?;
    let all = Vec::from_iter(subscriptions.iter().map(|subscription| awaited(call, subscription)));
    let (mut files, mut timeout) = (Vec::new(), Duration::MAX);
    for one in &all {
        match one {
            Ok(Awaited::Time(time)) => timeout = timeout.min(*time),
            Ok(Awaited::File(open, flags)) => files.push(PollFd::from_borrowed_fd(open.fd(), *flags)),
            Err(_) => timeout = Duration::ZERO,
        }
    }
    // A 32-bit host may have no room for more seconds, which are as good as for ever.
    let timeout = timeout.try_into().ok().filter(|_| i32::try_from(timeout.as_secs()).is_ok());
    rustix::event::poll(&mut files, timeout.as_ref())?;

    let (mut files, mut events) = (files.iter().map(PollFd::revents), Vec::new());
    for (subscription, one) in subscriptions.iter().zip(&all) {
        let (bytes, flags) = match one {
            Ok(Awaited::Time(time)) if *time > start.elapsed() => continue,
            Ok(Awaited::File(open, wanted)) => {
                let Some(found) = files.next().filter(|found| !found.is_empty()) else { continue };
                let readable = (*wanted == PollFlags::IN).then(|| rustix::io::ioctl_fionread(open.fd()).ok());
                (readable.flatten().unwrap_or(1), if found.contains(PollFlags::HUP) { HUNG_UP } else { 0 })
            }
            _ => (0, 0),
        };
        let error = errors::number(one.as_ref().map(drop).map_err(|error| *error));
        events.push(
            [
                number_in(&subscription[..8]),
                u64::from(error) | u64::from(subscription[8]) << 16,
                bytes,
                flags,
            ]
            .map(u64::to_le_bytes),
        );
    }
    call.put_bytes(output, events.as_flattened().as_flattened())?;
    call.put(stored, events.len() as u32)
}
