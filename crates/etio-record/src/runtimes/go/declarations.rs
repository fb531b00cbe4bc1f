//! Splits a Go file into its declarations.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let comment = r"//.*|/\*(?s:.*?)\*/";
    let literal = r#"`[^`]*`|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"#;
    Regex::new(&format!(r"{comment}|{literal}|\w+|\n|\S")).expect("the pattern is valid")
});

#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub(super) text: &'a str,
    pub(super) start: usize,
    /// The number of brackets around the token. A bracket does not count as inside itself.
    pub(super) depth: usize,
    pub(super) begins_line: bool,
}

impl<'a> Token<'a> {
    pub(super) fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub(super) fn is_word(&self) -> bool {
        self.text.starts_with(|letter: char| letter.is_alphanumeric() || letter == '_')
    }

    /// The content of a string literal.
    pub(super) fn string(&self) -> Option<&'a str> {
        self.text.strip_prefix(['"', '`'])?.strip_suffix(['"', '`'])
    }

    /// Whether Go inserts a semicolon at a line break after this token.
    fn may_end_statement(&self) -> bool {
        self.is_word() || self.text.ends_with([')', ']', '}', '"', '`', '\'', ';'])
    }
}

/// Splits the text into tokens, and drops comments.
pub(super) fn tokens(text: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut depth = 0_usize;
    let mut begins_line = true;
    for found in TOKEN.find_iter(text) {
        let text = found.as_str();
        if text == "\n" || text.starts_with("//") || text.starts_with("/*") {
            begins_line |= text.contains('\n');
            continue;
        }
        depth = depth.saturating_sub(usize::from(matches!(text, ")" | "]" | "}")));
        tokens.push(Token { text, start: found.start(), depth, begins_line });
        depth += usize::from(matches!(text, "(" | "[" | "{"));
        begins_line = false;
    }
    tokens
}

/// Groups tokens into the statements at this depth, each with its nested tokens.
fn statements<'t, 'a>(
    tokens: &'t [Token<'a>],
    depth: usize,
) -> impl Iterator<Item = &'t [Token<'a>]> {
    tokens.chunk_by(move |last, next| {
        let has_ended = last.text == ";" || next.begins_line && last.may_end_statement();
        !(has_ended && last.depth == depth)
    })
}

/// The members of a group such as `var (...)`, or else the single one after the keyword.
fn specs<'t, 'a>(declaration: &'t [Token<'a>]) -> Vec<&'t [Token<'a>]> {
    match declaration {
        [_, open, inner @ .., _] if open.text == "(" => statements(inner, 1).collect(),
        _ => vec![&declaration[1..]],
    }
}

pub(super) struct GoFile<'a> {
    pub(super) text: &'a str,
    /// The offset at which the `package` clause ends.
    pub(super) clause_end: usize,
    pub(super) imports: Vec<ImportSpec<'a>>,
    pub(super) declarations: Vec<Declaration<'a>>,
}

pub(super) struct ImportSpec<'a> {
    /// The byte range, which includes the keyword unless the import is in a group.
    pub(super) span: Range<usize>,
    pub(super) alias: Option<&'a str>,
    pub(super) path: &'a str,
}

pub(super) struct Declaration<'a> {
    /// The byte range, which includes the preceding comments because they may be directives.
    pub(super) span: Range<usize>,
    pub(super) names: Vec<&'a str>,
    /// The receiver type, if this is a method.
    pub(super) receiver: Option<&'a str>,
    pub(super) tokens: Vec<Token<'a>>,
}

impl<'a> GoFile<'a> {
    pub(super) fn parse(text: &'a str) -> Self {
        let mut file = Self { text, clause_end: 0, imports: Vec::new(), declarations: Vec::new() };
        let mut start = 0;
        for statement in statements(&tokens(text), 0) {
            let end = statement[statement.len() - 1].end();
            match statement[0].text {
                "package" => file.clause_end = statement.get(1).map_or(end, Token::end),
                "import" => {
                    let start = statement[0].start;
                    let imports = specs(statement).into_iter();
                    file.imports.extend(imports.filter_map(|spec| ImportSpec::of(spec, start)));
                }
                _ => file.declarations.push(Declaration::of(statement, start..end)),
            }
            start = end;
        }
        file
    }
}

impl<'a> ImportSpec<'a> {
    fn of(spec: &[Token<'a>], keyword_start: usize) -> Option<Self> {
        let first = spec.first()?;
        let start = if first.depth == 0 { keyword_start } else { first.start };
        Some(Self {
            span: start..spec.last()?.end(),
            alias: first.string().is_none().then_some(first.text),
            path: spec.iter().find_map(Token::string)?,
        })
    }

    /// Guesses whether the import has this name. Only the package itself knows its name, but that
    /// is nearly always a word near the end of its path.
    pub(super) fn may_be_named(&self, name: &str) -> bool {
        if let Some(alias) = self.alias {
            return alias == name;
        }
        let is_version =
            |part: &&str| part.strip_prefix('v').is_some_and(|it| it.parse::<u8>().is_ok());
        let last = self.path.rsplit('/').find(|part| !is_version(part)).unwrap_or_default();
        last.split(['-', '.']).any(|word| word == name)
            || last.replace('-', "") == name
            || self.path.ends_with(&format!("/{name}"))
    }
}

impl<'a> Declaration<'a> {
    /// The number of calls and conditions, any of which may be a check.
    pub(super) fn checks(&self) -> usize {
        self.tokens.iter().filter(|token| matches!(token.text, "(" | "if")).count()
    }

    fn of(tokens: &[Token<'a>], span: Range<usize>) -> Self {
        let mut receiver = None;
        let mut names = Vec::new();
        match tokens {
            [keyword, open, rest @ ..] if keyword.text == "func" && open.text == "(" => {
                let length = rest.iter().position(|token| token.depth == 0).unwrap_or_default();
                let words = rest[..length].iter().filter(|it| it.depth == 1 && it.is_word());
                receiver = words.map(|token| token.text).next_back();
                names.extend(rest.get(length + 1).map(|token| token.text));
            }
            _ => {
                for spec in specs(tokens) {
                    let listed =
                        spec.chunks(2).take_while(|it| it.get(1).is_some_and(|it| it.text == ","));
                    let count = listed.count() + 1;
                    names.extend(spec.iter().step_by(2).take(count).map(|token| token.text));
                }
            }
        }
        Self { span, names, receiver, tokens: tokens.to_vec() }
    }

    pub(super) fn is_function(&self) -> bool {
        self.tokens[0].text == "func"
    }

    /// Whether the declaration has an effect even if nothing refers to it, as `var _ = Suite(...)`
    /// has.
    pub(super) fn runs_implicitly(&self) -> bool {
        let is_blank = matches!(&self.tokens[..], [_, name, operator, ..] if name.text == "_" && operator.text == "=");
        is_blank || self.receiver.is_none() && matches!(self.names[..], ["init" | "TestMain"])
    }

    /// The string and number literals, except `0` and `""`, which a new parameter is usually given.
    pub(super) fn values(&self) -> BTreeSet<&'a str> {
        let is_value =
            |text: &&str| text.starts_with(|it: char| it.is_ascii_digit() || "\"`'".contains(it));
        let values = self.tokens.iter().map(|token| token.text).filter(is_value);
        values.filter(|text| !matches!(*text, "0" | "\"\"")).collect()
    }

    /// The identifiers, each with whether it follows a dot.
    pub(super) fn words(&self) -> impl Iterator<Item = (&'a str, bool)> {
        let pairs = self.tokens.windows(2).filter(|pair| pair[1].is_word() && pair[1].text != "_");
        pairs.map(|pair| (pair[1].text, pair[0].text == "."))
    }

    /// The identifiers before a dot, which include the names of the packages that are used.
    pub(super) fn qualifiers(&self) -> impl Iterator<Item = &'a str> {
        let is_qualifier = |four: &&[Token]| {
            let is_field = four[0].text != "." && four[1].text == ".";
            four[2].is_word() && four[3].text == "." && !is_field
        };
        self.tokens.windows(4).filter(is_qualifier).map(|four| four[2].text)
    }
}

/// Removes the spans but keeps their line breaks, so that line numbers stay the same.
pub(super) fn blanked(text: &str, mut spans: Vec<Range<usize>>) -> String {
    spans.sort_by_key(|span| span.start);
    let mut result = String::new();
    let mut copied = 0;
    for span in spans {
        if span.start >= copied {
            result += &text[copied..span.start];
            result.extend(text[span.clone()].matches('\n'));
            copied = span.end;
        }
    }
    result + &text[copied..]
}
