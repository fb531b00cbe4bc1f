//go:build ignore

// The hook_*.go files are not compiled into the probe. patch.go adds them to the testing package,
// which is why all their top-level names begin with "etio".

package testing

import (
	"strconv"
	"strings"
	_ "unsafe" // for the link name
)

// An etioFile is an instrumented file of the project.
type etioFile struct {
	path string
	// table has a row for each counter. It is split into rows when the file first runs.
	table    string
	rows     []string
	counters []uint32
	// reported holds the counters' values at the last report. Resetting the counters instead could
	// lose a concurrent increment.
	reported []uint32
}

// etioFiles has no initializer, because a file may register before this package is initialized.
var etioFiles []*etioFile

//go:linkname etioRegister
func etioRegister(path, table string, counters []uint32) uint32 {
	reported := make([]uint32, len(counters))
	file := &etioFile{path: path, table: table, counters: counters, reported: reported}
	etioFiles = append(etioFiles, file)
	return 0
}

// etioTakeCounts returns the counts since the last call, as the items of a JSON array.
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
		// Increments are not atomic, so a race can make a counter go backwards. Count that as one
		// hit.
		added := count - reported[index]
		if added > 1<<32-1<<24 {
			added = 1
		}
		blocks = append(blocks, "["+strconv.FormatUint(uint64(added), 10)+","+f.rows[index]+"]")
		reported[index] = count
	}
	return blocks
}
