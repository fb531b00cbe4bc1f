//! `--part`: one stretch of a batch, so that several machines can share it.

use std::str::FromStr;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Part {
    /// From 1.
    number: usize,
    count: usize,
}

impl FromStr for Part {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = |number: &str| number.trim().parse::<u32>().ok().map(|it| it as usize);
        let numbers = text.split_once('/').and_then(|(one, all)| parse(one).zip(parse(all)));
        let numbers = numbers.filter(|(number, count)| (1..=*count).contains(number));
        let (number, count) = numbers.ok_or("expected one part of several, from 1/8 to 8/8")?;
        Ok(Self { number, count })
    }
}

impl Part {
    /// The parts, one after another, are all the items.
    pub(crate) fn cut<T>(self, items: &mut Vec<T>) {
        let [start, end] = [self.number - 1, self.number].map(|it| items.len() * it / self.count);
        items.truncate(end);
        items.drain(..start);
    }
}
