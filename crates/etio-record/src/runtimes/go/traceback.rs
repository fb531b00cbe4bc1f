//! Parses the tracebacks and crash reports that Go's runtime prints.

use std::sync::LazyLock;

use regex::Regex;

static LOCATION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\t(.+\.go):(\d+)(?: |$)").expect("the pattern is valid"));
/// With `-trimpath`, a module that a `replace` directive names has a version in its paths.
static MODULE_VERSION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^([^/][^@]*)@v[^/]+").expect("the pattern is valid"));

/// The files and lines of one goroutine, innermost first.
pub(super) fn frames(traceback: &str) -> Vec<(String, u32)> {
    // An example runs in the goroutine of `TestMain`, which is not its caller.
    let is_past_stack =
        |line: &str| line.starts_with("created by ") || line.starts_with("testing.runExamples(");
    let stack_lines = traceback.lines().take_while(|line| !is_past_stack(line));
    let frame = |line: &str| {
        let location = LOCATION.captures(line)?;
        Some((MODULE_VERSION.replace(&location[1], "$1").into_owned(), location[2].parse().ok()?))
    };
    stack_lines.filter_map(frame).collect()
}

/// What Go's runtime prints when it ends a process.
#[derive(Clone, Copy)]
pub(super) struct CrashReport<'a>(pub(super) &'a str);

impl<'a> CrashReport<'a> {
    /// The kind, such as `panic` or `fatal error`, and the text after it.
    pub(super) fn kind_and_message(self) -> Option<(&'a str, String)> {
        let (kind, rest) = self.0.split_once(": ")?;
        let is_message = |line: &&str| {
            let is_detail = ["\tpanic: ", "[signal ", "goroutine ", "runtime stack:", "PC=0x"];
            !is_detail.iter().any(|start| line.starts_with(start))
        };
        let message = Vec::from_iter(rest.lines().take_while(is_message)).join("\n");
        let marks = [" [recovered]", " [recovered, repanicked]"];
        let message = marks.iter().fold(message.trim(), |text, mark| text.trim_end_matches(mark));
        Some((kind, message.to_owned()))
    }

    /// Whether the process reached the limit of `go test -timeout`.
    pub(super) fn is_timeout(self) -> bool {
        self.0.starts_with("panic: test timed out after ")
    }

    /// The traceback of the goroutine that caused the crash, if one did.
    pub(super) fn cause(self) -> Option<&'a str> {
        let first = self.goroutines().next().filter(|_| !self.is_timeout())?;
        first.lines().next()?.contains("[running").then_some(first)
    }

    pub(super) fn goroutine(self, number: u64) -> Option<&'a str> {
        self.goroutines().find(|traceback| is_of(traceback, number))
    }

    fn goroutines(self) -> impl Iterator<Item = &'a str> {
        self.0.split("\n\n").filter(|part| part.starts_with("goroutine "))
    }
}

fn is_of(traceback: &str, goroutine: u64) -> bool {
    traceback.starts_with(&format!("goroutine {goroutine} "))
}

/// Whether the traceback belongs to that goroutine, or to one that it started.
pub(super) fn descends_from(traceback: &str, goroutine: u64) -> bool {
    let creation = format!(" in goroutine {goroutine}");
    is_of(traceback, goroutine) || traceback.lines().any(|line| line.ends_with(&creation))
}

#[cfg(test)]
mod tests {
    use super::*;

    const PANIC: &str = "panic: no such item\nin the cart [recovered]\n\tpanic: no such item\n\n\
        goroutine 9 [running]:\nshop.find(...)\n\tshop@v0.0.0/cart.go:7\n\
        shop.Total({0x0, 0x0})\n\t/home/a@v1/my shop/cart.go:12 +0x1d\n\
        created by shop.Start in goroutine 6\n\t/src/start.go:3 +0x25\n\n\
        goroutine 1 [chan receive]:\nmain.main()\n\t_testmain.go:45 +0x9b";

    #[test]
    fn a_panic_has_its_text_and_the_frames_of_its_own_goroutine() {
        let crash = CrashReport(PANIC);
        let message = "no such item\nin the cart".to_owned();
        assert_eq!(crash.kind_and_message(), Some(("panic", message)));
        let cause = crash.cause().unwrap();
        let expected = [("shop/cart.go", 7), ("/home/a@v1/my shop/cart.go", 12)];
        assert_eq!(frames(cause), expected.map(|(file, line)| (file.to_owned(), line)));
        assert_eq!([9, 6, 1].map(|number| descends_from(cause, number)), [true, true, false]);
    }

    #[test]
    fn no_goroutine_is_the_cause_of_a_deadlock_or_a_time_out() {
        for text in [
            "fatal error: all goroutines are asleep - deadlock!\n\ngoroutine 1 [chan receive]:\n",
            "panic: test timed out after 1s\n\ngoroutine 1 [running]:\n",
        ] {
            assert_eq!(CrashReport(text).cause(), None);
            assert!(CrashReport(text).goroutine(1).is_some());
        }
    }
}
