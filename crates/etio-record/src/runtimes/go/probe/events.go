package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
)

const eventsExtension = ".jsonl"

type fields map[string]any

// An eventFile receives the events of one process. events.rs defines them.
type eventFile struct {
	*os.File
}

// createEventFile creates an event file with a unique name that begins with prefix.
func createEventFile(prefix string) (eventFile, error) {
	created, err := os.CreateTemp(filepath.Dir(prefix), filepath.Base(prefix)+"*"+eventsExtension)
	if err != nil {
		return eventFile{}, err
	}
	created.Close()
	// Reopen the file for appending, because the test binary writes to it too.
	file, err := os.OpenFile(created.Name(), os.O_WRONLY|os.O_APPEND, 0)
	return eventFile{file}, err
}

func (f eventFile) stem() string {
	return strings.TrimSuffix(f.Name(), eventsExtension)
}

// sendCommon reports an event that is shared by all runtimes.
func (f eventFile) sendCommon(kind string, content any) {
	json.NewEncoder(f).Encode(fields{kind: content})
}

func (f eventFile) send(kind string, content any) {
	f.sendCommon("go", fields{kind: content})
}

// reportUninstrumentedProgram tells etio that some of the project's code may run unrecorded.
func reportUninstrumentedProgram() {
	directory := os.Getenv("ETIO_PROBE")
	if directory == "" {
		return
	}
	if events, err := createEventFile(filepath.Join(directory, "events", "go")); err == nil {
		events.sendCommon("lines_unknown", fields{})
		events.Close()
	}
}
