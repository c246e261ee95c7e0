//! A method, a trait's method and a generic function, each called a known number of times.
struct Cart(u64);

trait Priced {
    fn price(&self) -> u64;
}

impl Cart {
    #[inline(never)]
    fn add(&mut self, count: u64) {
        self.0 += count;
    }
}

impl Priced for Cart {
    #[inline(never)]
    fn price(&self) -> u64 {
        self.0 * 3
    }
}

#[inline(never)]
fn twice<T: std::ops::Add<Output = T> + Copy>(number: T) -> T {
    number + number
}

fn main() {
    let mut cart: Cart = Cart(0);
    for count in 1..4 {
        cart.add(count);
    }
    assert_eq!(twice(cart.price()) + u64::from(twice(1u8)), 38);
}
