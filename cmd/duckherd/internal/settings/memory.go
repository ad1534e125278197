package settings

import "github.com/KimMachineGun/automemlimit/memlimit"

// Memory returns DuckDB's memory limit, and the size at which the engine is killed.
func (s *Settings) Memory() (limit, ceiling int64) {
	limit = s.MemoryLimit
	if limit == 0 {
		limit = int64(machineMemory() / 2)
	}
	return limit, limit + limit/2 + 256<<20
}

func machineMemory() uint64 {
	total, err := memlimit.FromSystem()
	if err != nil {
		total = 4 << 30
	}
	if allowed, err := memlimit.FromCgroup(); err == nil {
		return min(total, allowed)
	}
	return total
}
