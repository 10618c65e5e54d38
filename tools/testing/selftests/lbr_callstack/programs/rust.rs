// SPDX-License-Identifier: GPL-2.0
//! Calls through a trait object and a closure, and a frame large enough for stack probes.

use std::hint::black_box;
use std::sync::atomic::AtomicBool;

extern "C" {
    fn truth_note(noted: &AtomicBool, flags: u64);
}

macro_rules! note_chain {
    () => {{
        static NOTED: AtomicBool = AtomicBool::new(false);
        // SAFETY: it only sets the flag, reads this thread's stack, and writes to a file.
        unsafe { truth_note(&NOTED, 0) };
    }};
}

#[inline(never)]
fn scramble(value: u64) -> u64 {
    note_chain!();
    (0..black_box(20)).fold(value, |value, round| value.rotate_left(7) ^ round)
}

#[inline(never)]
fn with_large_frame(step: &dyn Fn(u64) -> u64) -> u64 {
    note_chain!();
    let mut room = std::mem::MaybeUninit::<[u8; 40000]>::uninit();
    black_box(&mut room);
    black_box(step(1))
}

fn main() {
    loop {
        black_box(with_large_frame(black_box(&|value| scramble(value) + 1)));
    }
}
