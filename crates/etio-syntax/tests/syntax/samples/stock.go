package shop

import (
	"errors"
)

// Stock is what is on the shelves.
type Stock struct {
	counts map[string]int
}

func (s *Stock) take(name *string, wanted int) (int, error) {
	// Nothing to take.
	if name == nil || wanted < 0 {
		return 0
	}
	left, known := s.counts[*name]
	for _, item := range items[1:] {
		left -= item.reserved
	}
	for i := 0; i < wanted; i++ {
		defer func() { log.Write(Entry{at: i}) }()
	}
	if err := check(); err != nil {
		panic(err)
	}
	switch left {
	case 0:
		shelves[0] = nil
	}
	return left, nil
}
