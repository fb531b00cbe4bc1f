package main

import "strings"

// Any flag of "go test" that is in neither list is one of the test binary's own.
const (
	switchFlags = "a artifacts asan benchmem buildvcs c cover failfast fullpath h help i json " +
		"linkshared modcacherw msan n race short trimpath v work x"
	valueFlags = "C asmflags bench benchtime blockprofile blockprofilerate buildmode compiler " +
		"count covermode coverpkg coverprofile cpu cpuprofile debug-actiongraph " +
		"debug-runtime-trace debug-trace exec fuzz fuzzminimizetime fuzztime gccgoflags gcflags " +
		"installsuffix ldflags list memprofile memprofilerate mod modfile mutexprofile " +
		"mutexprofilefraction o outputdir overlay p parallel pgo pkgdir run shuffle skip tags " +
		"timeout toolexec trace vet"
)

type option struct {
	name  string
	value string
	// words are the arguments that gave it.
	words []string
}

// A testCommand is the arguments of "go test".
type testCommand struct {
	// defaults come from GOFLAGS.
	defaults []option
	options  []option
	packages []string
	// rest is for the test binary.
	rest []string
}

func isListed(list, name string) bool {
	return strings.Contains(" "+list+" ", " "+name+" ")
}

func isFlag(word string) bool {
	return len(word) > 1 && word[0] == '-'
}

// parseOption reads the flag at the start of args.
func parseOption(args []string) (parsed option, isKnown bool) {
	name, value, hasValue := strings.Cut(strings.TrimLeft(args[0], "-"), "=")
	name = strings.TrimPrefix(name, "test.")
	isKnown = isListed(switchFlags, name) || isListed(valueFlags, name)
	switch {
	case hasValue:
		return option{name, value, args[:1]}, isKnown
	case len(args) > 1 && (isListed(valueFlags, name) || !isKnown && !isFlag(args[1])):
		return option{name, args[1], args[:2]}, isKnown
	default:
		return option{name, "true", args[:1]}, isKnown
	}
}

// parseTestCommand takes the arguments of go. The packages are the first run of words that are no
// flags, unless a flag of the test binary's own comes before it.
func parseTestCommand(args []string) (test testCommand, ok bool) {
	if len(args) > 0 && isFlag(args[0]) {
		directory, _ := parseOption(args)
		test.options = append(test.options, directory)
		args = args[len(directory.words):]
	}
	if len(args) == 0 || args[0] != "test" {
		return test, false
	}
	takesPackages := true
	for args = args[1:]; len(args) > 0; {
		word := args[0]
		if word == "--" || word == "-args" || word == "--args" || !isFlag(word) && !takesPackages {
			break
		}
		if !isFlag(word) {
			test.packages = append(test.packages, word)
			args = args[1:]
			continue
		}
		parsed, isKnown := parseOption(args)
		test.options = append(test.options, parsed)
		takesPackages = takesPackages && isKnown && len(test.packages) == 0
		args = args[len(parsed.words):]
	}
	test.rest = args
	return test, true
}

func (c *testCommand) setDefaults(goFlags string) {
	for _, word := range splitQuoted(goFlags) {
		parsed, _ := parseOption([]string{word})
		c.defaults = append(c.defaults, parsed)
	}
}

// value is empty for a flag that is not given.
func (c *testCommand) value(name string) (value string) {
	for _, options := range [][]option{c.defaults, c.options} {
		for _, given := range options {
			if given.name == name {
				value = given.value
			}
		}
	}
	return value
}

func (c *testCommand) isOn(name string) bool {
	return !isListed(" 0 f F false False FALSE", c.value(name))
}

func (c *testCommand) set(name, value string) {
	var kept []option
	for _, given := range c.options {
		if given.name != name {
			kept = append(kept, given)
		}
	}
	c.options = append(kept, option{name, value, []string{"-" + name + "=" + value}})
}

// flags gives the words of the listed flags. -C is among them, since it must come first.
func (c *testCommand) flags(list string) (words []string) {
	for _, given := range c.options {
		if isListed("C "+list, given.name) {
			words = append(words, given.words...)
		}
	}
	return words
}

func (c *testCommand) arguments() []string {
	words := append([]string{"test"}, c.flags("")...)
	words = append(words, c.packages...)
	var unknown []string
	for _, given := range c.options {
		if _, isKnown := parseOption(given.words); !isKnown {
			unknown = append(unknown, given.words...)
		} else if given.name != "C" {
			words = append(words, given.words...)
		}
	}
	return append(append(words, unknown...), c.rest...)
}

// splitQuoted splits at spaces, but for those in a word that quotes enclose.
func splitQuoted(text string) (words []string) {
	const spaces = " \t\r\n"
	for text = strings.Trim(text, spaces); text != ""; text = strings.TrimLeft(text, spaces) {
		ends := spaces
		if text[0] == '"' || text[0] == '\'' {
			ends, text = text[:1], text[1:]
		}
		end := strings.IndexAny(text, ends)
		if end < 0 {
			return append(words, text)
		}
		words, text = append(words, text[:end]), text[end+1:]
	}
	return words
}
