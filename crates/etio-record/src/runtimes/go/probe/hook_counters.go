//go:build ignore

// The files named hook_*.go are no part of the probe's program. They join the package testing.

package testing

import (
	"strconv"
	"strings"
	_ "unsafe" // for the link name
)

// An etioFile is a file of the project that counts its statements.
type etioFile struct {
	path string
	// table has a row for each counter. It is split when the file first runs.
	table    string
	rows     []string
	counters []uint32
	// reported has the counters as they were last taken. Resetting them could lose a count.
	reported []uint32
}

// etioFiles has no initialiser, since a file may register before this package is initialised.
var etioFiles []*etioFile

//go:linkname etioRegister
func etioRegister(path, table string, counters []uint32) uint32 {
	reported := make([]uint32, len(counters))
	etioFiles = append(etioFiles, &etioFile{path: path, table: table, counters: counters, reported: reported})
	return 0
}

// etioTakeCounts gives what has run since the last call, as the items of a JSON array.
func etioTakeCounts() string {
	var files []string
	for _, file := range etioFiles {
		if blocks := file.take(); len(blocks) > 0 {
			files = append(files, "["+etioQuote(file.path)+",["+strings.Join(blocks, ",")+"]]")
		}
	}
	return strings.Join(files, ",")
}

//go:norace
func (f *etioFile) take() (blocks []string) {
	reported := f.reported[:len(f.counters)]
	for index, count := range f.counters {
		if count == reported[index] {
			continue
		}
		if f.rows == nil {
			f.rows = strings.Split(f.table, ";")
		}
		// Of two goroutines that count at once, one may write an earlier value back.
		added := count - reported[index]
		if added > 1<<32-1<<24 {
			added = 1
		}
		blocks = append(blocks, "["+strconv.FormatUint(uint64(added), 10)+","+f.rows[index]+"]")
		reported[index] = count
	}
	return blocks
}
