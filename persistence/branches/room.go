package branches

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/system"
)

// SuitTheDisk is the [Store.Limit] of a quarter of the disk.
const SuitTheDisk = -1

// Loan is the folder of one loan of the database to another program.
type Loan string

// Loan returns the folder of a loan.
func (s Store) Loan(id op.ID) Loan { return Loan(filepath.Join(s.Dir, loansDir, string(id))) }

// Before is the database as it was lent.
func (l Loan) Before() Snapshot { return Snapshot(filepath.Join(string(l), "before")) }

// After is the database as it was given back.
func (l Loan) After() Snapshot { return Snapshot(filepath.Join(string(l), "after")) }

// IsKept reports whether both of its snapshots are there.
func (l Loan) IsKept() bool {
	_, noBefore := l.Before().Database()
	_, noAfter := l.After().Database()
	return noBefore == nil && noAfter == nil
}

// MakeRoom returns an error unless so many more bytes fit within the limit. It
// drops the snapshots of loans to that end, the oldest first, and never a branch.
func (s Store) MakeRoom(more int64) error {
	limit, taken := s.Limit, int64(0)
	if limit == SuitTheDisk {
		limit = system.DiskSize(s.Dir) / 4
	}
	for _, dir := range system.PathsIn(s.Dir) {
		if id := op.ID(filepath.Base(dir)); len(id) == op.IDLength {
			taken += s.Folder(id).Size()
		}
	}
	if taken+more > limit {
		return op.Errorf(op.BranchLimit,
			"The branches would take %s, and --branch-limit is %s. Nothing was changed. "+
				"Drop a branch, or raise the limit.",
			humanize.IBytes(uint64(taken+more)), humanize.IBytes(uint64(limit)))
	}
	const mostLoans = 10
	loans := system.PathsIn(filepath.Join(s.Dir, loansDir))
	slices.SortFunc(loans, func(a, b string) int { return modified(b).Compare(modified(a)) })
	for newer, loan := range loans {
		taken += sizeOf(loan)
		if taken+more > limit || newer >= mostLoans {
			_ = os.RemoveAll(loan) // the next call tries again
		}
	}
	return nil
}

func modified(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// SizeOfDatabase is that of a database's file and its logs.
func SizeOfDatabase(path string) (size int64) {
	for _, ending := range append([]string{""}, LogEndings...) {
		size += sizeOf(path + ending)
	}
	return size
}
