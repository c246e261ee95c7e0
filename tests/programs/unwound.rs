//! Panics through a probed function, and catches the panic.

#[inline(never)]
#[no_mangle]
pub fn checked(n: u64) -> u64 {
    if n % 3 == 0 {
        panic!("a multiple of three");
    }
    n * 10
}

fn main() {
    std::panic::set_hook(Box::new(|_| {}));
    let last: u64 = 5 + std::env::args().count() as u64;
    for n in 1..=last {
        println!("{}", std::panic::catch_unwind(|| checked(n)).unwrap_or(0));
    }
}
