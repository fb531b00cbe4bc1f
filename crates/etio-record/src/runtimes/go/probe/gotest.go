package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// errNotProbed means that the command has not run, and should run as it is.
var errNotProbed = errors.New("the command runs without the probe")

// A launch is one "go test" under the probe.
type launch struct {
	session
	toolchain *toolchain
	test      testCommand
	events    eventFile
	// directory takes the files of this launch.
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
			events.sendCommon("warning", fields{"text": "`go test` is not recorded: " + err.Error()})
		}
		return 0, errNotProbed
	}
	events.send("began", fields{"version": l.toolchain.GOVERSION})
	if !hasWork {
		return 0, l.writeEmptyProfile()
	}
	return l.run()
}

// writeEmptyProfile lets a script that reads the profile go on to the next module.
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

// prepare tells whether any package has a test to run.
func (l *launch) prepare(goCommand, probeDirectory string) (hasWork bool, err error) {
	if err := readJSON(filepath.Join(probeDirectory, "go.json"), &l.settings); err != nil {
		return false, err
	}
	if l.toolchain, err = askToolchain(goCommand, l.test.flags("")); err != nil {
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
	if len(l.Chosen) > 0 || len(l.Unfinished) > 0 {
		if hasWork, err := l.narrow(); err != nil || !hasWork {
			return false, err
		}
	}
	if l.packages, err = l.list("-deps", "-test"); err != nil {
		return false, err
	}
	files, err := l.usersOverlay()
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

// narrow leaves the packages of the chosen tests, and tells whether there are any.
func (l *launch) narrow() (bool, error) {
	matched, err := l.list("-find")
	if err != nil {
		return false, err
	}
	var wanted, names []string
	for _, p := range matched {
		prefix := l.idPrefix(p.Dir)
		own := namesIn(prefix, l.Chosen)
		if p.Dir != "" && (len(own) > 0 || contains(l.Unfinished, prefix)) {
			wanted = append(wanted, p.ImportPath)
			names = append(names, own...)
		}
	}
	if len(wanted) < len(matched) {
		l.test.packages = wanted
	}
	// A complaint of vet about an old revision says nothing of a test.
	if !contains(names, buildStep) {
		l.test.set("vet", "off")
	}
	l.test.set("failfast", "false")
	return len(wanted) > 0, nil
}

func (l *launch) usersOverlay() (*overlay, error) {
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
	// With -exec, go takes no result from its cache.
	l.Exec = splitQuoted(l.test.value("exec"))
	l.test.set("exec", callback(binaryRole))
	for _, name := range []string{"cover", "covermode", "coverpkg", "coverprofile"} {
		if l.test.isOn(name) {
			l.ToolExec = splitQuoted(l.test.value("toolexec"))
			l.test.set("toolexec", callback(toolRole))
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
	stdout, err := openTap(os.Stdout, fromOutput.read)
	if err != nil {
		return 0, err
	}
	stderr, err := openTap(os.Stderr, fromErrors.read)
	if err != nil {
		return 0, err
	}
	command := exec.Command(l.toolchain.command, l.test.arguments()...)
	command.Stdout, command.Stderr = stdout.input, stderr.input
	status, err := runToEnd(command)
	stdout.close()
	stderr.close()

	complaints := append(fromErrors.complaints, fromOutput.complaints...)
	for _, p := range l.packages {
		if status != 0 && contains(fromOutput.failed, p.ImportPath) && p.Dir != "" {
			message := strings.Join(complaintsAbout(p, complaints), "\n")
			l.events.send("not_built", fields{"prefix": l.idPrefix(p.Dir), "message": message})
		}
	}
	return status, err
}
