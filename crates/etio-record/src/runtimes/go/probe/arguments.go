package main

import "strings"

// The flags of "go test". Any other flag belongs to the test binary.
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
	// argv holds the arguments from which the option was parsed.
	argv []string
}

// A testCommand holds the parsed arguments of "go test".
type testCommand struct {
	// defaults come from GOFLAGS.
	defaults []option
	options  []option
	packages []string
	// rest is passed on to the test binary.
	rest []string
}

func isListed(list, name string) bool {
	return strings.Contains(" "+list+" ", " "+name+" ")
}

func isFlag(arg string) bool {
	return len(arg) > 1 && arg[0] == '-'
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

// parseTestCommand parses the arguments of go, and reports whether they are a "go test". The
// packages are the first run of arguments that are not flags, unless a flag of the test binary
// precedes them.
func parseTestCommand(args []string) (test testCommand, ok bool) {
	if len(args) > 0 && isFlag(args[0]) {
		directory, _ := parseOption(args)
		test.options = append(test.options, directory)
		args = args[len(directory.argv):]
	}
	if len(args) == 0 || args[0] != "test" {
		return test, false
	}
	takesPackages := true
	for args = args[1:]; len(args) > 0; {
		arg := args[0]
		if arg == "--" || arg == "-args" || arg == "--args" || !isFlag(arg) && !takesPackages {
			break
		}
		if !isFlag(arg) {
			test.packages = append(test.packages, arg)
			args = args[1:]
			continue
		}
		parsed, isKnown := parseOption(args)
		test.options = append(test.options, parsed)
		takesPackages = takesPackages && isKnown && len(test.packages) == 0
		args = args[len(parsed.argv):]
	}
	test.rest = args
	return test, true
}

func (c *testCommand) setDefaults(goFlags string) {
	for _, arg := range splitQuoted(goFlags) {
		parsed, _ := parseOption([]string{arg})
		c.defaults = append(c.defaults, parsed)
	}
}

// value returns the flag's last value, or "" if the flag is not set.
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

// flags returns the arguments of the listed flags. It always includes -C, which go requires first.
func (c *testCommand) flags(list string) (argv []string) {
	for _, given := range c.options {
		if isListed("C "+list, given.name) {
			argv = append(argv, given.argv...)
		}
	}
	return argv
}

func (c *testCommand) arguments() []string {
	argv := append([]string{"test"}, c.flags("")...)
	argv = append(argv, c.packages...)
	var unknown []string
	for _, given := range c.options {
		if _, isKnown := parseOption(given.argv); !isKnown {
			unknown = append(unknown, given.argv...)
		} else if given.name != "C" {
			argv = append(argv, given.argv...)
		}
	}
	return append(append(argv, unknown...), c.rest...)
}

// splitQuoted splits text at spaces, except inside a quoted argument.
func splitQuoted(text string) (argv []string) {
	const spaces = " \t\r\n"
	for text = strings.Trim(text, spaces); text != ""; text = strings.TrimLeft(text, spaces) {
		ends := spaces
		if text[0] == '"' || text[0] == '\'' {
			ends = text[:1]
			text = text[1:]
		}
		end := strings.IndexAny(text, ends)
		if end < 0 {
			return append(argv, text)
		}
		argv = append(argv, text[:end])
		text = text[end+1:]
	}
	return argv
}
