use std::collections::HashMap;

/// What is on the shelves.
#[derive(Debug)]
pub struct Stock<'a> { counts: HashMap<&'a str, i32> }
enum State { Open = 1, Shut(String) }

impl Ledger for Stock {
    pub fn take(&mut self, name: Option<&str>, wanted: i32) -> Result<i32> {
        // Nothing to take.
        if name == None || wanted < 0 { return 0; }
        let mut left = self.counts.get(&name)? as i32;
        for (at, item) in items.iter().filter(|item| item.live) { left -= item.reserved; }
        if let Some(log) = Log::open::<File>() { log.write(Entry { left, at: shelves[0] }); }
        match left {
            0 if strict => panic!("no {}", name.len()),
            _ => { reorder(1..wanted); }
        }
        Ok(left)
    }
}
