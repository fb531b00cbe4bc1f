//! Parses the model files into a lookup table.

use rustc_hash::FxHashMap;

use crate::EdgeKind;

/// The statements of a model, each split into words.
#[derive(Debug, Default)]
pub(crate) struct Script {
    pub(super) lines: Vec<Vec<&'static str>>,
}

impl Script {
    /// Whether the script only says to analyse the method's own bytecode.
    pub(crate) fn is_bytecode(&self) -> bool {
        self.lines == [["bytecode"]]
    }

    /// Whether the script's effect depends on which field a `VarHandle`, field updater or `Unsafe`
    /// offset refers to.
    pub(crate) fn names_a_field(&self) -> bool {
        self.lines.iter().flatten().any(|&word| word == "peek" || word == "poke")
    }
}

pub(super) fn split_method(method: &str) -> (&str, &str, &str) {
    let (class, rest) = method.split_once('.').expect("a model names `Class.method(descriptor)`");
    let (name, descriptor) = rest.split_at(rest.find('(').unwrap_or(rest.len()));
    (class, name, descriptor)
}

/// How the methods of a class are analysed, unless they have a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Treatment {
    /// The bytecode is analysed once for each owner, which is the allocation or call in the
    /// application that the method runs for.
    Analyse,
    /// The bytecode is analysed once for all callers.
    Share,
    /// The methods are summarised from their signatures. An object keeps the arguments it is given.
    Summarise,
    /// The methods are summarised from their signatures. An object keeps nothing, so one object
    /// represents all instances of its class.
    Value,
}

#[derive(Debug, Default)]
pub(crate) struct Model {
    /// Whether the model is analysed separately for each call site.
    pub(crate) is_per_site: bool,
    /// The kind of edge for a callback that passes through this method.
    pub(crate) kind: Option<EdgeKind>,
    pub(crate) script: Script,
}

/// Selects methods of one class. The name and the descriptor may each be a prefix.
pub(super) struct Pattern {
    pub(super) name: &'static str,
    pub(super) descriptor: &'static str,
    model: usize,
}

#[derive(Default)]
pub(crate) struct Table {
    pub(super) patterns: FxHashMap<&'static str, Vec<Pattern>>,
    pub(super) stand_ins: FxHashMap<&'static str, usize>,
    models: Vec<Model>,
    treatments: Vec<(&'static str, Treatment)>,
    chains: Vec<&'static str>,
    inert: Vec<&'static str>,
}

impl Treatment {
    pub(crate) fn is_read(self) -> bool {
        matches!(self, Self::Analyse | Self::Share)
    }
}

impl Table {
    pub(super) fn parse(files: &[&'static str]) -> Self {
        let mut table = Self::default();
        for paragraph in files.iter().flat_map(|file| file.split("\n\n")) {
            let mut model = Model::default();
            for line in paragraph.lines().filter(|line| !line.trim_start().starts_with('#')) {
                let words = Vec::from_iter(line.split_whitespace());
                if line.starts_with(' ') {
                    model.script.lines.push(words);
                } else {
                    table.head(&words, &mut model);
                }
            }
            table.models.push(model);
        }
        table
    }

    fn head(&mut self, words: &[&'static str], model: &mut Model) {
        let number = self.models.len();
        let mut treat = |classes: &[&'static str], treatment| {
            self.treatments.extend(classes.iter().map(|&class| (class, treatment)));
        };
        match words {
            ["analyse", classes @ ..] => treat(classes, Treatment::Analyse),
            ["share", classes @ ..] => treat(classes, Treatment::Share),
            ["summarise", classes @ ..] => treat(classes, Treatment::Summarise),
            ["value", classes @ ..] => treat(classes, Treatment::Value),
            ["chain", classes @ ..] => self.chains.extend(classes),
            ["inert", classes @ ..] => self.inert.extend(classes),
            ["stand-in", classes @ ..] => {
                self.stand_ins.extend(classes.iter().map(|&it| (it, number)))
            }
            _ => {
                for &word in words {
                    match word {
                        "each" => model.is_per_site = true,
                        "thread" => model.kind = Some(EdgeKind::Thread),
                        "reflection" => model.kind = Some(EdgeKind::Reflection),
                        methods => self.add_patterns(methods, number),
                    }
                }
            }
        }
    }

    fn add_patterns(&mut self, methods: &'static str, model: usize) {
        let (class, names, descriptor) = split_method(methods);
        let patterns = names.split(',').map(|name| Pattern { name, descriptor, model });
        self.patterns.entry(class).or_default().extend(patterns);
    }

    /// Returns the treatment of the longest pattern that matches the class.
    pub(crate) fn treatment(&self, class: &str) -> Treatment {
        let fitting = self.treatments.iter().filter(|(pattern, _)| covers(pattern, class));
        fitting.max_by_key(|(pattern, _)| pattern.len()).map_or(Treatment::Summarise, |it| it.1)
    }

    pub(crate) fn is_value(&self, class: &str) -> bool {
        self.treatment(class) == Treatment::Value
    }

    pub(crate) fn is_chain(&self, class: &str) -> bool {
        self.chains.iter().any(|pattern| covers(pattern, class))
    }

    pub(crate) fn is_inert(&self, class: &str) -> bool {
        self.inert.iter().any(|pattern| covers(pattern, class))
    }

    /// Returns the first model that matches a method.
    pub(crate) fn model(&self, class: &str, name: &str, descriptor: &str) -> Option<&Model> {
        let pattern = self.patterns.get(class)?.iter().find(|it| it.fits(name, descriptor))?;
        Some(&self.models[pattern.model])
    }

    pub(crate) fn stand_in(&self, class: &str) -> Option<&Model> {
        Some(&self.models[*self.stand_ins.get(class)?])
    }
}

impl Pattern {
    pub(super) fn fits(&self, name: &str, descriptor: &str) -> bool {
        self.name.strip_suffix('*').map_or(name == self.name, |start| name.starts_with(start))
            && descriptor.starts_with(self.descriptor)
    }
}

/// `p/` matches one package, `p/C` a class with its nested classes, and `p*` any name with that
/// prefix.
fn covers(pattern: &str, class: &str) -> bool {
    let Some(rest) = class.strip_prefix(pattern.trim_end_matches('*')) else { return false };
    match pattern.as_bytes().last() {
        Some(b'*') => true,
        Some(b'/') => !rest.contains('/'),
        _ => rest.is_empty() || rest.starts_with('$'),
    }
}
