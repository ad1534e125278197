package probe

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// Count is a value, and the number of rows that have it.
type Count struct {
	Value json.RawMessage `json:"value"`
	Count int64           `json:"count"`
}

// CountValues returns the most frequent values of a column among all rows, apart from NULL.
// It reports false if the budget did not allow that.
func CountValues(b *Budget, t *Table, column string, most int) (_ []Count, ok bool) {
	rows, ok := b.query(fmt.Sprintf("SELECT %s, count(*) FROM %s WHERE %[1]s IS NOT NULL "+
		"GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT %[3]d", sqltext.Identifier(column), t.From, most), t.Rows)
	counts := make([]Count, len(rows))
	for i, row := range rows {
		counts[i] = Count{Value: row[0], Count: Number(row[1])}
	}
	return counts, ok
}

// Number reads a count, which is a string beyond 2^53. NULL is 0.
func Number(cell json.RawMessage) int64 {
	n, _ := strconv.ParseInt(strings.Trim(string(cell), `"`), 10, 64)
	return n
}
