package main

import (
	"os"
	"path/filepath"
	"strconv"
)

// An overlay makes go build replacements of some files. Go's build cache is keyed by the
// replacement's text and the original's path, so the location of the replacements does not matter.
type overlay struct {
	Replace   map[string]string
	directory string
	copies    int
}

func newOverlay(directory string) *overlay {
	return &overlay{Replace: map[string]string{}, directory: directory}
}

// include adds the user's own overlay file. Relative paths are resolved against base.
func (o *overlay) include(file, base string) error {
	absolute := func(path string) string {
		if path == "" || filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(base, path)
	}
	var user overlay
	if err := readJSON(absolute(file), &user); err != nil {
		return err
	}
	for original, substitute := range user.Replace {
		o.Replace[filepath.Clean(absolute(original))] = absolute(substitute)
	}
	return nil
}

func (o *overlay) read(path string) ([]byte, error) {
	if substitute, ok := o.Replace[path]; ok {
		path = substitute
	}
	return os.ReadFile(path)
}

func (o *overlay) write(path string, text []byte) error {
	o.copies++
	substitute := filepath.Join(o.directory, strconv.Itoa(o.copies)+"-"+filepath.Base(path))
	o.Replace[path] = substitute
	return os.WriteFile(substitute, text, 0o600)
}

// replace is like write, but adds a line directive so that error messages name the original file.
func (o *overlay) replace(path, heading string, text []byte) error {
	return o.write(path, append([]byte(heading+"//line "+path+":1:1\n"), text...))
}

func (o *overlay) save() (string, error) {
	path := filepath.Join(o.directory, "overlay.json")
	return path, writeJSON(path, o)
}
