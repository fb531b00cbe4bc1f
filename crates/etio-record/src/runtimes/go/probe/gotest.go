package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// errNotProbed means that the command has not run yet, and should run unchanged.
var errNotProbed = errors.New("the command runs without the probe")

// A launch is one run of "go test" with the probe.
type launch struct {
	session
	toolchain *toolchain
	test      testCommand
	events    eventFile
	// directory holds the temporary files of this launch.
	directory string
	packages  []goPackage
}

func runGoTest(goCommand string, test testCommand) (int, error) {
	probeDirectory := os.Getenv("ETIO_PROBE")
	events, err := createEventFile(filepath.Join(probeDirectory, "events", "go"))
	if err != nil {
		return 0, errNotProbed
	}
	l := &launch{test: test, events: events}
	l.Events = events.stem()
	hasWork, err := l.prepare(goCommand, probeDirectory)
	if err != nil {
		if !errors.Is(err, errNotProbed) {
			text := "`go test` is not recorded: " + err.Error()
			events.sendCommon("warning", fields{"text": text})
		}
		return 0, errNotProbed
	}
	events.send("began", fields{"version": l.toolchain.GOVERSION})
	if !hasWork {
		return 0, l.writeEmptyProfile()
	}
	return l.run()
}

// writeEmptyProfile writes an empty coverage profile when no test runs, so that a script which
// reads it can continue with the next module.
func (l *launch) writeEmptyProfile() error {
	path := l.test.value("coverprofile")
	if path == "" {
		return nil
	}
	for _, name := range []string{"outputdir", "C"} {
		if !filepath.IsAbs(path) {
			path = filepath.Join(l.test.value(name), path)
		}
	}
	return os.WriteFile(path, []byte("mode: set\n"), 0o666)
}

// prepare builds the overlay and sets the flags. It reports whether any package has tests to run.
func (l *launch) prepare(goCommand, probeDirectory string) (hasWork bool, err error) {
	if err := readJSON(filepath.Join(probeDirectory, "go.json"), &l.settings); err != nil {
		return false, err
	}
	if l.toolchain, err = queryToolchain(goCommand, l.test.flags("")); err != nil {
		return false, err
	}
	l.test.setDefaults(l.toolchain.GOFLAGS)
	for _, name := range []string{"c", "n", "h", "help", "list"} {
		if l.test.isOn(name) {
			return false, errNotProbed
		}
	}
	if l.directory, err = os.MkdirTemp(probeDirectory, "go"); err != nil {
		return false, err
	}
	if len(l.Selected) > 0 || len(l.Unfinished) > 0 {
		if hasWork, err := l.selectPackages(); err != nil || !hasWork {
			return false, err
		}
	}
	if l.packages, err = l.list("-deps", "-test"); err != nil {
		return false, err
	}
	files, err := l.userOverlay()
	if err != nil {
		return false, err
	}
	if err := l.toolchain.addHook(files); err != nil {
		return false, err
	}
	if !l.toolchain.isChecked() {
		if err := l.toolchain.checkHook("build", l.directory); err != nil {
			return false, err
		}
	}
	l.IsRace = l.test.isOn("race")
	if err := l.addSources(files); err != nil {
		return false, err
	}
	return true, l.setFlags(files)
}

// selectPackages keeps only the packages with selected tests, and reports whether there are any.
func (l *launch) selectPackages() (bool, error) {
	matched, err := l.list("-find")
	if err != nil {
		return false, err
	}
	var wanted, names []string
	for _, p := range matched {
		prefix := l.idPrefix(p.Dir)
		selected := namesIn(prefix, l.Selected)
		if p.Dir != "" && (len(selected) > 0 || contains(l.Unfinished, prefix)) {
			wanted = append(wanted, p.ImportPath)
			names = append(names, selected...)
		}
	}
	if len(wanted) < len(matched) {
		l.test.packages = wanted
	}
	// An error from vet at an old revision is irrelevant to the selected tests.
	if !contains(names, buildStep) {
		l.test.set("vet", "off")
	}
	l.test.set("failfast", "false")
	return len(wanted) > 0, nil
}

func (l *launch) userOverlay() (*overlay, error) {
	files := newOverlay(l.directory)
	path := l.test.value("overlay")
	if path == "" {
		return files, nil
	}
	base, err := filepath.Abs(l.test.value("C"))
	if err != nil {
		return nil, err
	}
	return files, files.include(path, base)
}

func (l *launch) setFlags(files *overlay) error {
	path, err := files.save()
	if err != nil {
		return err
	}
	l.test.set("overlay", path)
	// -exec also stops go from using cached test results.
	l.Exec = splitQuoted(l.test.value("exec"))
	l.test.set("exec", roleCommand(binaryRole))
	for _, name := range []string{"cover", "covermode", "coverpkg", "coverprofile"} {
		if l.test.isOn(name) {
			l.ToolExec = splitQuoted(l.test.value("toolexec"))
			l.test.set("toolexec", roleCommand(toolRole))
			break
		}
	}
	if l.test.value("shuffle") == "on" {
		l.test.set("shuffle", l.ShuffleSeed)
		l.events.sendCommon("seed", fields{"option": "-shuffle", "value": l.ShuffleSeed})
	}
	sessionFile := filepath.Join(l.directory, "session.json")
	os.Setenv(sessionVariable, sessionFile)
	return writeJSON(sessionFile, l.session)
}

func (l *launch) run() (int, error) {
	var fromOutput, fromErrors buildLog
	stdout, err := newOutputTee(os.Stdout, fromOutput.read)
	if err != nil {
		return 0, err
	}
	stderr, err := newOutputTee(os.Stderr, fromErrors.read)
	if err != nil {
		return 0, err
	}
	command := exec.Command(l.toolchain.command, l.test.arguments()...)
	command.Stdout, command.Stderr = stdout.input, stderr.input
	status, err := runAndWait(command)
	stdout.close()
	stderr.close()

	diagnostics := append(fromErrors.diagnostics, fromOutput.diagnostics...)
	for _, p := range l.packages {
		if status != 0 && contains(fromOutput.failed, p.ImportPath) && p.Dir != "" {
			message := strings.Join(diagnosticsFor(p, diagnostics), "\n")
			l.events.send("not_built", fields{"prefix": l.idPrefix(p.Dir), "message": message})
		}
	}
	return status, err
}
