//! `--part`: selects one slice of a batch, so that several machines can share the work.

use std::str::FromStr;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Part {
    /// Parts are numbered from 1.
    number: usize,
    count: usize,
}

impl FromStr for Part {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = |number: &str| number.trim().parse::<u32>().ok().map(|it| it as usize);
        let numbers =
            text.split_once('/').and_then(|(number, count)| parse(number).zip(parse(count)));
        let numbers = numbers.filter(|(number, count)| (1..=*count).contains(number));
        let (number, count) = numbers.ok_or("expected K/N for part K of N, such as 1/8 to 8/8")?;
        Ok(Self { number, count })
    }
}

impl Part {
    /// Keeps only the items of this part. Every item belongs to exactly one part.
    pub(crate) fn retain<T>(self, items: &mut Vec<T>) {
        let start = items.len() * (self.number - 1) / self.count;
        let end = items.len() * self.number / self.count;
        items.truncate(end);
        items.drain(..start);
    }
}
