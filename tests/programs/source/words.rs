//! Variables with known values.

struct Order {
    count: i32,
}

#[inline(never)]
fn place(customer: &str, details: &Order, extra: u8) -> usize {
    customer.len() + details.count as usize + extra as usize
}

fn main() {
    let extra: u8 = std::env::args().count() as u8;
    let total: usize = place("alice", &Order { count: 3 }, extra);
    std::process::exit(i32::from(total != 9));
}
