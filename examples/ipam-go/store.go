package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// owner identifies a lease. A claim that is copied to another pool has its original's key.
type owner struct {
	Namespace string `json:"namespace"`
	Pool      string `json:"pool"`
	Key       string `json:"key"`
}

type record struct {
	owner
	Address netip.Addr `json:"address"`
	settings
}

// store keeps the leases of all pools, which share one address space.
type store struct {
	path    string
	lock    *os.File
	mutex   sync.Mutex
	records []record
}

func openStore(path string) (*store, error) {
	// A second process on the same file would lease the same addresses.
	lock, err := os.OpenFile(path+".lock", os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, fmt.Errorf("another process has %s: %w", path, errors.Join(err, lock.Close()))
	}
	s := &store{path: path, lock: lock}
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	if err == nil {
		err = json.Unmarshal(content, &s.records)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, err)
	}
	return s, nil
}

// read returns the records, which the caller must not change.
func (s *store) read() []record {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.records
}

// update replaces the records with what change makes of a copy. They are on disk when it returns.
func (s *store) update(ctx context.Context, change func([]record) []record) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	// A caller that has given up may have released these very keys since.
	if err := ctx.Err(); err != nil {
		return status.FromContextError(err).Err()
	}
	records := change(slices.Clone(s.records))
	// Even with no change: after a failed save, the file may be ahead of s.records.
	if err := s.save(records); err != nil {
		return status.Errorf(codes.Unavailable, "cannot save the leases: %v", err)
	}
	s.records = records
	return nil
}

// save leaves either the old file or the new one, at whatever point the machine stops.
func (s *store) save(records []record) error {
	content, err := json.MarshalIndent(append([]record{}, records...), "", "  ")
	if err != nil {
		return err
	}
	draft := s.path + ".new"
	if err := os.WriteFile(draft, content, 0o600); err != nil {
		return err
	}
	if err := flush(draft); err != nil {
		return err
	}
	if err := os.Rename(draft, s.path); err != nil {
		return err
	}
	return flush(filepath.Dir(s.path))
}

func flush(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
