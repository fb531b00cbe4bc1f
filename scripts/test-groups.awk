# Gives each end-to-end test the group of the first rule that matches its name.
# Input: the rules, and then the output of `cargo test -- --list`.
# Output: "GROUP TIERS NAME" for each test whose name contains the variable `word`.

function fail(message) {
    print ARGV[1] ": " message >"/dev/stderr"
    status = 1
}

NR == FNR {
    if (NF == 0 || $1 ~ /^#/) next
    if (NF != 3 || $2 !~ /^(one|both)$/ || $1 ~ /^(unit|package)$/) {
        fail("line " FNR " is not a group of end-to-end tests, `one` or `both`, and a prefix")
    }
    rules++
    row[rules] = $1 " " $2
    prefix[rules] = $3
    next
}

sub(/: test$/, "") {
    rule = 1
    while (rule <= rules && prefix[rule] != "*" && index($0, prefix[rule]) != 1) rule++
    if (rule > rules) fail("no rule matches " $0)
    is_used[rule] = 1
    if (word == "" || index($0, word)) print row[rule], $0
}

# A rule that matches nothing means that a renamed test has moved to another group unnoticed.
END {
    for (rule = 1; rule <= rules; rule++) {
        if (!is_used[rule]) fail("the rule for " prefix[rule] " matches no test")
    }
    exit status
}
