package inspect

import (
	"fmt"
	"strconv"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/changes/stored"
	"github.com/duckherd/duckherd/persistence/engine/internal/rowcode"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// Conn runs duckherd's own SQL on a connection. Its errors do not quote that SQL.
type Conn struct {
	duck.Conn
	*Instance
}

// Run runs statements.
func (c Conn) Run(format string, args ...any) error {
	return bare(c.Exec(fmt.Sprintf(format, args...)))
}

// Table runs a query whose columns are all VARCHAR.
func (c Conn) Table(format string, args ...any) ([][]string, error) {
	rows, err := c.Texts(fmt.Sprintf(format, args...))
	return rows, bare(err)
}

// Number runs a query of one integer. NULL is 0.
func (c Conn) Number(format string, args ...any) (int64, error) {
	text, err := c.Text("SELECT (" + fmt.Sprintf(format, args...) + ")::VARCHAR")
	n, _ := strconv.ParseInt(text, 10, 64)
	return n, bare(err)
}

// Count counts the rows of a FROM clause.
func (c Conn) Count(from string) (int64, error) {
	return c.Number("SELECT system.main.count(*) FROM %s", from)
}

// IsDistinct reports whether an expression has another value in each row of a FROM clause.
func (c Conn) IsDistinct(expression, from string) (bool, error) {
	twins, err := c.Number("SELECT system.main.count(*) - system.main.count(DISTINCT %s) FROM %s", expression, from)
	return twins == 0, err
}

// Scan calls use for each chunk of a query's result, with an encoder for its columns from the index
// first on.
func (c Conn) Scan(query string, first int, use func(chunk *duck.Rows, encode rowcode.Encoder) error) error {
	p, err := c.Prepare(query)
	if err != nil {
		return bare(err)
	}
	defer p.Close()
	rows, err := p.Stream()
	if err != nil {
		return bare(err)
	}
	defer rows.Close()
	for rows.Next() {
		encode, err := rowcode.NewEncoder(rows, first)
		if err == nil {
			err = use(rows, encode)
		}
		if err != nil {
			return err
		}
	}
	return bare(rows.Err())
}

// ChunkOf returns an empty chunk with the columns of a table. The caller closes it.
func (c Conn) ChunkOf(t stored.Table) (duck.Chunk, error) {
	chunk, err := c.NewChunk("SELECT " + t.Nulls("c"))
	return chunk, bare(err)
}

// Decode turns encoded rows of a table into chunks. fill calls put with each row, and use is given each chunk.
func (c Conn) Decode(t stored.Table, fill func(put func(row []byte) error) error, use func(duck.Chunk) error) error {
	const chunkBytes = 16 << 20 // from which a chunk is passed on before it is full
	chunk, err := c.ChunkOf(t)
	if err != nil {
		return err
	}
	defer chunk.Close()
	var (
		decoder     *rowcode.Decoder
		rows, bytes int
	)
	flush := func() error {
		decoder.Finish()
		chunk.SetSize(rows)
		rows, bytes = 0, 0
		return use(chunk)
	}
	err = fill(func(row []byte) (err error) {
		if rows == 0 {
			chunk.Reset()
			if decoder, err = rowcode.NewDecoder(chunk); err != nil {
				return err
			}
		}
		if err := decoder.Set(rows, row); err != nil {
			return err
		}
		rows, bytes = rows+1, bytes+len(row)
		if rows < duck.ChunkRows && bytes < chunkBytes {
			return nil
		}
		return flush()
	})
	if err != nil || rows == 0 {
		return err
	}
	return flush()
}

// Splitter returns a splitter for the encoded rows of a table.
func (c Conn) Splitter(t stored.Table) (rowcode.Splitter, error) {
	chunk, err := c.ChunkOf(t)
	if err != nil {
		return nil, err
	}
	defer chunk.Close()
	return rowcode.NewSplitter(chunk)
}

// PinRows keeps a checkpoint from renumbering a database's rows, which it may do until the
// transaction has written. It makes a write that changes nothing.
func (c Conn) PinRows(database string) error {
	return c.Run("CREATE SCHEMA IF NOT EXISTS %s.main", sqltext.Identifier(database))
}

// Use switches to an object's schema, since the object's SQL may leave it out.
func (c Conn) Use(o *stored.Object) error {
	if o.Kind == stored.SchemaKind {
		return c.Run("USE %s", stored.Path{o.Path[0], "main"}.SQL())
	}
	return c.Run("USE %s", o.Path.Parent().SQL())
}

func bare(err error) error {
	if failure := duck.AsError(err); failure.Class != "" {
		return failure.WithoutExcerpt()
	}
	return err
}
