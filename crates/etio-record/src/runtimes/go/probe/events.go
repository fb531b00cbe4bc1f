package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
)

const eventsExtension = ".jsonl"

type fields map[string]any

// An eventFile takes the events of one process. events.rs defines them.
type eventFile struct {
	*os.File
}

// createEventFile makes one whose name begins with this path.
func createEventFile(start string) (eventFile, error) {
	draft, err := os.CreateTemp(filepath.Dir(start), filepath.Base(start)+"*"+eventsExtension)
	if err != nil {
		return eventFile{}, err
	}
	draft.Close()
	// The test binary writes to it too.
	file, err := os.OpenFile(draft.Name(), os.O_WRONLY|os.O_APPEND, 0)
	return eventFile{file}, err
}

func (f eventFile) stem() string {
	return strings.TrimSuffix(f.Name(), eventsExtension)
}

// sendCommon reports an event that all runtimes have.
func (f eventFile) sendCommon(kind string, content any) {
	json.NewEncoder(f).Encode(fields{kind: content})
}

func (f eventFile) send(kind string, content any) {
	f.sendCommon("go", fields{kind: content})
}

// noteProgramWithoutCounters tells etio that some of the project's code may run unrecorded.
func noteProgramWithoutCounters() {
	directory := os.Getenv("ETIO_PROBE")
	if directory == "" {
		return
	}
	if events, err := createEventFile(filepath.Join(directory, "events", "go")); err == nil {
		events.sendCommon("lines_unknown", fields{})
		events.Close()
	}
}
