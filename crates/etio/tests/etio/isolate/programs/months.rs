//! Names the month after a given one. December has none.

const NAMES: [&str; 12] =
    ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

fn next(index: usize) -> usize {
    if index < 12 { index + 1 } else { 0 } // FAULT
}

fn main() {
    let index = std::env::args().nth(1).unwrap().parse().unwrap();
    println!("{}", NAMES[next(index)]);
}
