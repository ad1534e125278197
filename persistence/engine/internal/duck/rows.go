package duck

import (
	bindings "github.com/duckdb/duckdb-go-bindings"
	"github.com/duckdb/duckdb-go/v2/mapping"
)

// Rows is a result, read a chunk at a time.
type Rows struct {
	raw   mapping.Result
	sql   string
	chunk mapping.DataChunk
	size  int
	// fetched counts the rows of all chunks so far.
	fetched int64
	// peeked says that Next has yet to move to the present chunk.
	peeked bool
	// whole says that the query has computed all of them.
	whole, ended bool
	err          error
}

// unless returns the rows, or the error of the call that was to give them.
func (r *Rows) unless(state mapping.State) (*Rows, error) {
	if state == mapping.StateError {
		defer r.Close()
		return nil, newError(mapping.ResultError(&r.raw), r.sql)
	}
	return r, nil
}

// Next moves to the next chunk. After false, check Err.
func (r *Rows) Next() bool {
	if r.peeked {
		r.peeked = false
		return true
	}
	mapping.DestroyDataChunk(&r.chunk)
	if r.ended {
		return false
	}
	r.chunk = bindings.FetchChunk(r.raw)
	if r.chunk.Ptr == nil { // DuckDB reports the end and a failure alike
		r.ended = true
		if message := mapping.ResultError(&r.raw); message != "" {
			r.err = newError(message, r.sql)
		}
		return false
	}
	r.size = int(mapping.DataChunkGetSize(r.chunk))
	r.fetched += int64(r.size)
	return true
}

// Fetched counts the rows of the chunks that have been read so far.
func (r *Rows) Fetched() int64 { return r.fetched }

// Count returns how many rows the statement wrote, if its result says so, and
// else 0. It must come before Next, which still yields that result.
func (r *Rows) Count() int64 {
	// The column has the second name if the table has a trigger.
	if r.Width() == 0 || (r.Name(0) != "Count" && r.Name(0) != "count_star()") || r.Type(0).ID != BigInt {
		return 0
	}
	if r.peeked = r.Next(); !r.peeked || r.size == 0 {
		return 0
	}
	return Cell[int64](r.Column(0), 0)
}

// Err is what ended the rows early, if anything did.
func (r *Rows) Err() error { return r.err }

// Ended reports whether the query is over. Until Next has returned false, a stream may still be running.
func (r *Rows) Ended() bool { return r.ended || r.whole }

// Drain runs the query to its end.
func (r *Rows) Drain() error {
	for r.Next() {
	}
	return r.err
}

// Size counts the rows of the present chunk.
func (r *Rows) Size() int { return r.size }

// Column returns a column of the present chunk.
func (r *Rows) Column(i int) Vector { return Chunk{r.chunk}.Column(i) }

// Width counts the columns.
func (r *Rows) Width() int { return int(mapping.ColumnCount(&r.raw)) }

// Name returns a column's name.
func (r *Rows) Name(i int) string { return mapping.ColumnName(&r.raw, mapping.IdxT(i)) }

// Type returns a column's type.
func (r *Rows) Type(i int) *Type {
	t := mapping.ColumnLogicalType(&r.raw, mapping.IdxT(i))
	defer mapping.DestroyLogicalType(&t)
	return describe(t)
}

// Specimen returns a list that holds one NULL of a column's type, from which
// typeof can spell that type. Some types cannot be in a list.
func (r *Rows) Specimen(i int) (_ Value, ok bool) {
	t := mapping.ColumnLogicalType(&r.raw, mapping.IdxT(i))
	defer mapping.DestroyLogicalType(&t)
	list := listOfNull(t)
	return Value{list}, list.Ptr != nil
}

// Close frees the result. It does not wait for a query that is still running.
func (r *Rows) Close() {
	mapping.DestroyDataChunk(&r.chunk)
	mapping.DestroyResult(&r.raw)
}
