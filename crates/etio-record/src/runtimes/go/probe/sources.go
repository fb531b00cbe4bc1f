package main

import (
	"bytes"
	"path/filepath"
	"strings"
)

// A projectFile is a source of the project that the tests are built from.
type projectFile struct {
	*source
	absolute string
	// path is from the root.
	path string
	// language is the minor version of Go that it needs in place of its module's, or 0.
	language int
}

// addSources reports each of the project's files, and lays a copy with counters over it.
func (l *launch) addSources(files *overlay) error {
	var parsed []projectFile
	seen := map[string]bool{}
	unfit := embeddedFiles(l.packages)
	for _, p := range l.packages {
		directory, isOwn := l.projectDirectory(p)
		if isOwn && !p.DepOnly && p.Module.GoVersion != "" {
			l.events.send("language", fields{"prefix": l.idPrefix(p.Dir), "version": p.Module.GoVersion})
		}
		for _, name := range p.sourceNames() {
			absolute := filepath.Join(p.Dir, name)
			if !isOwn || seen[absolute] {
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
			// The compiler will say what is wrong with it.
			if err != nil {
				continue
			}
			parsed = append(parsed, file)
			unfit[p.Dir] = unfit[p.Dir] || file.hidesCounterTypes()
		}
	}
	l.Counted = map[string]string{}
	for _, file := range parsed {
		if unfit[file.absolute] || unfit[filepath.Dir(file.absolute)] {
			l.events.sendCommon("lines_unknown", fields{})
		}
		if unfit[file.absolute] || !l.CountsLines && file.language == 0 {
			continue
		}
		text := file.text
		if l.CountsLines && !unfit[filepath.Dir(file.absolute)] {
			l.Counted[file.absolute] = file.path
			text = file.withCounters(file.path, l.IsRace, l.Stepped != "")
		}
		heading, text := inLanguage(text, file.lines.Offset(file.tree.Package), file.language)
		if err := files.replace(file.absolute, heading, text); err != nil {
			return err
		}
	}
	return nil
}

// projectDirectory gives the package's directory from the root, unless the package is a library.
func (l *launch) projectDirectory(p goPackage) (string, bool) {
	if _, isDownloaded := below(l.toolchain.GOMODCACHE, p.Dir); isDownloaded || p.Dir == "" {
		return "", false
	}
	directory, isInside := below(l.Root, p.Dir)
	if own, isUsers := below(l.Origin, p.Dir); isUsers && !isInside {
		l.events.sendCommon("stray", fields{"path": own})
	}
	return directory, isInside && !strings.Contains("/"+directory, "/vendor/")
}

func (l *launch) report(file projectFile, trimmedName string, lineBreaks int) {
	functions, declarations, lastLine := [][]any{}, []int{}, lineBreaks+1
	if file.source != nil {
		for _, f := range file.functions {
			functions = append(functions, []any{f.name, file.line(f.node.Pos()), file.line(f.node.End())})
		}
		declarations, lastLine = file.declarationLines(), file.lines.LineCount()
	}
	l.events.send("source", fields{
		"path":         file.path,
		"names":        []string{file.absolute, trimmedName},
		"functions":    functions,
		"declarations": declarations,
		"last_line":    lastLine,
	})
}
