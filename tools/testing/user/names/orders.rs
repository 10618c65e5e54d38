// SPDX-License-Identifier: GPL-2.0
// Nearly all the time goes to a function that the compiler inlines into a closure.
use std::hint::black_box;

#[inline(always)]
fn guilty_digest(count: u64) -> u64 {
    let (mut digest, mut i) = (1, 0);
    while i < count { digest = (digest * 33 + i) % 999983; i += 1; } // HOT
    digest
}

fn main() {
    let settle = |count| guilty_digest(count); // CALL
    for _ in 0..100 {
        black_box(black_box(&settle as &dyn Fn(u64) -> u64)(200000));
    }
}
