//! Prints an entry of a table. An index that is too great gives a wild pointer.

fn entry(table: &[u8; 4], index: usize) -> *const u8 {
    let mut found = table.as_ptr().wrapping_add(index % 4);
    if index > 3 { found = std::ptr::dangling(); } // FAULT
    found
}

fn main() {
    let index = std::env::args().nth(1).unwrap().parse().unwrap();
    println!("{}", unsafe { *entry(&[1, 2, 3, 4], index) });
}
