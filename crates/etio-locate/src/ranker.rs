//! The ranking methods that the user can choose from.

use etio_runs::CallForm;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ranker {
    /// A weighted sum of [`crate::SIGNALS`].
    #[default]
    Default,
    /// With this formula and the next two, a function gets the score of its most suspicious line.
    Ochiai,
    Dstar,
    Tarantula,
    /// The first experiment of Eichinger, Böhm and Huber: small subtrees that failing runs share.
    DiFatta,
    /// Their second: the combined score on the total reduction.
    Total,
    /// Their third: the information gain of call counts, in closed subgraphs.
    Entropy,
    /// Their fourth: that gain, joined with the subgraphs that only failing runs have.
    Combined,
    /// Liu and others: how much precision a classifier of runs loses without the function.
    Liu,
}

impl Ranker {
    pub const ALL: [Self; 9] = [
        Self::Default,
        Self::Ochiai,
        Self::Dstar,
        Self::Tarantula,
        Self::DiFatta,
        Self::Total,
        Self::Entropy,
        Self::Combined,
        Self::Liu,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Default => "default",
            Self::Ochiai => "ochiai",
            Self::Dstar => "dstar",
            Self::Tarantula => "tarantula",
            Self::DiFatta => "di-fatta",
            Self::Total => "total",
            Self::Entropy => "entropy",
            Self::Combined => "combined",
            Self::Liu => "liu",
        }
    }

    /// The least detailed call trees with which the method works as it was published.
    pub fn calls(self) -> CallForm {
        match self {
            Self::DiFatta | Self::Liu => CallForm::Ordered,
            Self::Entropy | Self::Combined => CallForm::Shapes,
            _ => CallForm::Contexts,
        }
    }
}
