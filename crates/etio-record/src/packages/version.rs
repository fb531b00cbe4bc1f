//! Orders version numbers, as far as the registries agree on their order.

/// A parsed version. Two pre-releases of the same release are compared as text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    /// The numeric parts, without trailing zeros.
    numbers: Vec<u64>,
    stage: Stage,
    suffix: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    PreRelease,
    Release,
    PostRelease,
}

impl Version {
    pub fn of(text: &str) -> Self {
        let public = text.split('+').next().unwrap_or(text);
        let end = public.find(|it: char| !it.is_ascii_digit() && it != '.');
        let (numbers, suffix) = public.split_at(end.unwrap_or(public.len()));
        let mut numbers = Vec::from_iter(numbers.split('.').filter_map(|it| it.parse().ok()));
        while numbers.last() == Some(&0) {
            numbers.pop();
        }
        let stage = match suffix {
            "" => Stage::Release,
            _ if suffix.starts_with("post") => Stage::PostRelease,
            _ => Stage::PreRelease,
        };
        Self { numbers, stage, suffix: suffix.to_owned() }
    }

    pub fn is_pre_release(&self) -> bool {
        self.stage == Stage::PreRelease
    }

    /// Whether both versions have the same first nonzero number in the same position, as 0.3.1 and
    /// 0.3.9 do.
    pub fn has_major_of(&self, other: &Self) -> bool {
        let major = |version: &Self| version.numbers.iter().copied().zip(0..).find(|it| it.0 > 0);
        major(self) == major(other)
    }

    /// The numeric part alone, in a form that every client accepts.
    pub(crate) fn release(&self) -> String {
        let numbers = self.numbers.iter().map(u64::to_string);
        Vec::from_iter(numbers.chain(["0".to_owned()])).join(".")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_sort_as_their_registries_sort_them() {
        let texts = ["0.9", "0.10.0-rc.1", "0.10.0", "0.10.0.post1", "0.10.1", "2a1", "2", "10.0"];
        assert!(texts.map(Version::of).is_sorted_by(|one, next| one < next));
        assert_eq!(Version::of("1.0.0+build.5"), Version::of("1"));
    }

    #[test]
    fn the_major_version_is_the_first_number_above_zero() {
        let agree = |one, other| Version::of(one).has_major_of(&Version::of(other));
        assert!(agree("1.2", "1.9.1") && agree("0.3.1", "0.3.9"));
        assert!(!agree("1.2", "2.0") && !agree("0.3", "0.4") && !agree("0.1", "1.0"));
    }
}
