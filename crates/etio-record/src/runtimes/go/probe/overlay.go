package main

import (
	"os"
	"path/filepath"
	"strconv"
)

// An overlay has go build other text in place of some files. Go's cache goes by that text and by the
// path of the original, so it does not matter where the copies are.
type overlay struct {
	Replace   map[string]string
	directory string
	copies    int
}

func newOverlay(directory string) *overlay {
	return &overlay{Replace: map[string]string{}, directory: directory}
}

// include takes over the user's own overlay, whose paths may be from the directory base.
func (o *overlay) include(file, base string) error {
	absolute := func(path string) string {
		if path == "" || filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(base, path)
	}
	var users overlay
	if err := readJSON(absolute(file), &users); err != nil {
		return err
	}
	for original, substitute := range users.Replace {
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

// replace names the original in the copy, so that the compiler's and vet's messages do too.
func (o *overlay) replace(path, heading string, text []byte) error {
	return o.write(path, append([]byte(heading+"//line "+path+":1:1\n"), text...))
}

func (o *overlay) save() (string, error) {
	path := filepath.Join(o.directory, "overlay.json")
	return path, writeJSON(path, o)
}
