package main

import (
	"bytes"
	"path/filepath"
	"strings"
)

// A projectFile is a source file of the project that is compiled into the tests.
type projectFile struct {
	*source
	absolute string
	// path is relative to the root.
	path string
	// language is the minor version of Go that the file needs, or 0 for its module's version.
	language int
}

// addSources reports each file of the project, and adds an instrumented copy to the overlay.
func (l *launch) addSources(files *overlay) error {
	var parsed []projectFile
	seen := map[string]bool{}
	uninstrumentable := embeddedFiles(l.packages)
	for _, p := range l.packages {
		directory, isInProject := l.projectDirectory(p)
		if isInProject && !p.DepOnly && p.Module.GoVersion != "" {
			l.events.send("language", fields{
				"prefix":  l.idPrefix(p.Dir),
				"version": p.Module.GoVersion,
			})
		}
		for _, name := range p.sourceNames() {
			absolute := filepath.Join(p.Dir, name)
			if !isInProject || seen[absolute] {
				continue
			}
			seen[absolute] = true
			file := projectFile{absolute: absolute, path: filepath.Join(directory, name)}
			if strings.HasSuffix(name, "_test.go") {
				l.events.sendCommon("test_file", fields{"path": file.path})
				file.language = l.languageOfTests(p)
			}
			text, err := files.read(absolute)
			if err == nil {
				file.source, err = parseSource(text)
			}
			l.report(file, p.trimmedDirectory()+"/"+name, bytes.Count(text, []byte("\n")))
			// Leave the file alone, so that the compiler reports the error.
			if err != nil {
				continue
			}
			parsed = append(parsed, file)
			uninstrumentable[p.Dir] = uninstrumentable[p.Dir] || file.shadowsCounterTypes()
		}
	}
	l.Counted = map[string]string{}
	for _, file := range parsed {
		if uninstrumentable[file.absolute] || uninstrumentable[filepath.Dir(file.absolute)] {
			l.events.sendCommon("lines_unknown", fields{})
		}
		if uninstrumentable[file.absolute] || !l.CountsLines && file.language == 0 {
			continue
		}
		text := file.text
		if l.CountsLines && !uninstrumentable[filepath.Dir(file.absolute)] {
			l.Counted[file.absolute] = file.path
			text = file.withCounters(file.path, l.IsRace, l.Stepped != "")
		}
		headerBytes := file.lines.Offset(file.tree.Package)
		heading, text := withLanguageVersion(text, headerBytes, file.language)
		if err := files.replace(file.absolute, heading, text); err != nil {
			return err
		}
	}
	return nil
}

// projectDirectory returns the package's directory relative to the root, and reports whether the
// package belongs to the project.
func (l *launch) projectDirectory(p goPackage) (string, bool) {
	if _, isDownloaded := relativeTo(l.toolchain.GOMODCACHE, p.Dir); isDownloaded || p.Dir == "" {
		return "", false
	}
	directory, isInside := relativeTo(l.Root, p.Dir)
	if outsidePath, isInWorkingTree := relativeTo(l.Origin, p.Dir); isInWorkingTree && !isInside {
		l.events.sendCommon("external_code", fields{"path": outsidePath})
	}
	return directory, isInside && !strings.Contains("/"+directory, "/vendor/")
}

func (l *launch) report(file projectFile, trimmedName string, lineBreaks int) {
	functions := [][]any{}
	declarations := []int{}
	lastLine := lineBreaks + 1
	if file.source != nil {
		for _, f := range file.functions {
			first, last := file.line(f.node.Pos()), file.line(f.node.End())
			functions = append(functions, []any{f.name, first, last})
		}
		declarations = file.declarationLines()
		lastLine = file.lines.LineCount()
	}
	l.events.send("source", fields{
		"path":         file.path,
		"names":        []string{file.absolute, trimmedName},
		"functions":    functions,
		"declarations": declarations,
		"last_line":    lastLine,
	})
}
