//! Panics in bounds checks, divisions and `unwrap`, and prints the order in which things happen.
use std::hint::black_box;
use std::panic::{catch_unwind, set_hook, AssertUnwindSafe};

struct Guard(usize);

impl Drop for Guard {
    fn drop(&mut self) {
        print!("~{} ", self.0);
    }
}

fn work(n: usize, kept: &mut [usize]) -> usize {
    let _outer = Guard(n);
    let mut total = 0;
    for i in 0..n % 9 {
        kept[i] += n;
        total += kept[i] / (n % 5);
    }
    kept[0] = 0; // This store is not dead, since the next lines may panic.
    let _inner = (n % 2 == 1).then(|| Guard(total));
    let found = match n % 4 {
        0 => Some(total),
        1 => total.checked_sub(40),
        2 => kept.get(n % 8).copied(),
        _ => None,
    };
    kept[0] = found.unwrap();
    total
}

fn main() {
    set_hook(Box::new(|info| print!("line {} ", info.location().unwrap().line())));
    let mut kept = vec![1; black_box(6)];
    for n in 0..black_box(60) {
        let result = catch_unwind(AssertUnwindSafe(|| work(n, &mut kept)));
        println!("{:?} {:?}", result.ok(), kept);
    }
}
