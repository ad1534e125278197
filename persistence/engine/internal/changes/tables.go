package changes

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/rowcode"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// firstNewRow is the lowest rowid of a row that the open transaction inserted.
const firstNewRow = 36028797018960000

// The functions here run duckherd's own SQL, which an error should not quote.

func (r *Recorder) exec(format string, args ...any) error {
	return bare(r.conn.Exec(fmt.Sprintf(format, args...)))
}

func (r *Recorder) texts(format string, args ...any) ([][]string, error) {
	rows, err := r.conn.Texts(fmt.Sprintf(format, args...))
	return rows, bare(err)
}

func (r *Recorder) number(format string, args ...any) (int64, error) {
	text, err := r.conn.Text("SELECT (" + fmt.Sprintf(format, args...) + ")::VARCHAR")
	n, _ := strconv.ParseInt(text, 10, 64) // NULL is 0
	return n, bare(err)
}

func (r *Recorder) count(from string) (int64, error) {
	return r.number("SELECT system.main.count(*) FROM %s", from)
}

// scan passes each row of a query to use, with an encoder of its columns from first on.
func (r *Recorder) scan(query string, first int, use func(chunk *duck.Rows, encode rowcode.Encoder) error) error {
	p, err := r.conn.Prepare(query)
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

func bare(err error) error {
	if failure := duck.AsError(err); failure.Class != "" {
		return failure.WithoutExcerpt()
	}
	return err
}

// plan is as much of json_serialize_plan's answer as is used. That function
// binds a statement without running it, and its failure spares the transaction.
type plan struct {
	ErrorType string `json:"error_type"`
	Plans     []operator
}

type operator struct {
	Children     []operator
	Info         named
	FunctionData named `json:"function_data"`
	// Columns are those that a scan reads. It computes generated ones from them.
	Columns []scannedColumn `json:"column_indexes"`
	// TableInfo and Actions are those of a MERGE.
	TableInfo struct {
		Columns struct {
			Columns []struct{ Name, Category string }
		}
	} `json:"table_info"`
	Actions []struct {
		Key   string
		Value []struct{ Columns []int }
	}
}

type scannedColumn struct{ Index int }

type named struct {
	QualifiedName struct{ Path path } `json:"qualified_name"`
}

func planOf(sql string) string {
	return "system.main.json_serialize_plan(" + sqltext.Literal(sql) + ", skip_null := true, skip_default := true)::VARCHAR"
}

func readPlan(text string) (p plan) {
	_ = json.Unmarshal([]byte(text), &p) // a member of an unforeseen shape is one that is not used
	return p
}

func (r *Recorder) plan(sql string) (plan, error) {
	text, err := r.conn.Text("SELECT " + planOf(sql))
	return readPlan(text), bare(err)
}

// binds is true also of a statement whose plan cannot be shown, or needs its parameters.
func (p plan) binds() bool {
	return !slices.Contains([]string{"parser", "binder", "catalog"}, p.ErrorType)
}

// first returns the outermost operator that names an object, on the way to the first table that is read.
func (p plan) first() operator {
	for operators := p.Plans; len(operators) > 0; operators = operators[0].Children {
		if o := operators[0]; o.Info.QualifiedName.Path != nil || o.FunctionData.QualifiedName.Path != nil {
			return o
		}
	}
	return operator{}
}

// target is the object of a DROP or a CREATE, or the table that a query reads first.
func (p plan) target() path {
	o := p.first()
	return append(o.Info.QualifiedName.Path, o.FunctionData.QualifiedName.Path...)
}

// lookUp returns the table that a name means. One that does not exist, or that
// DuckDB does not store itself, has no Path. The plan of a scan holds every
// name and type, so a table is described only when that plan is new.
func (r *Recorder) lookUp(name string) (table, error) {
	text, err := r.conn.Text("SELECT " + planOf("FROM "+name))
	if err != nil {
		return table{}, bare(err)
	}
	key := xxh3.HashString128(text)
	if t, known := r.tracker.described.get(key); known {
		return t, nil
	}
	t, err := r.describeScan(readPlan(text))
	if err == nil {
		r.tracker.described.put(key, t)
	}
	return t, err
}

// describe is [Recorder.lookUp] with the present defaults and NOT NULLs.
func (r *Recorder) describe(name string) (table, error) {
	p, err := r.plan("FROM " + name)
	if err != nil {
		return table{}, err
	}
	return r.describeScan(p)
}

func (r *Recorder) describeScan(p plan) (table, error) {
	scan := p.first()
	t := table{Path: scan.FunctionData.QualifiedName.Path}
	if t.Path == nil {
		return t, nil
	}
	rows, err := r.texts("DESCRIBE %s", t.Path.sql())
	for i, row := range rows {
		t.HidesRowID = t.HidesRowID || strings.EqualFold(row[0], "rowid")
		if slices.Contains(scan.Columns, scannedColumn{i}) {
			t.Columns = append(t.Columns, column{Name: row[0], Type: row[1], NotNull: row[2] == "NO", Default: row[4]})
		} else {
			t.Generated = append(t.Generated, i)
		}
	}
	return t, err
}

// descriptions are tables by the hash of their plan. It is safe for concurrent use.
type descriptions struct {
	mu     sync.Mutex
	tables map[xxh3.Uint128]table
}

func (d *descriptions) get(key xxh3.Uint128) (t table, known bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	t, known = d.tables[key]
	return t, known
}

func (d *descriptions) put(key xxh3.Uint128, t table) {
	const most = 256
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.tables == nil || len(d.tables) == most {
		d.tables = map[xxh3.Uint128]table{}
	}
	d.tables[key] = t
}

// from names the table t and its stored columns c0, c1 and so on, which frees rowid even if a column has that name.
func (t table) from() string {
	aliases := strings.Split(t.each("c%d"), ", ")
	for _, place := range t.Generated {
		aliases = slices.Insert(aliases, place, fmt.Sprint("g", place))
	}
	return fmt.Sprintf("%s AS t(%s)", t.Path.sql(), strings.Join(aliases, ", "))
}

// nulls returns a NULL of each column's type, named by a prefix and the column's number.
func (t table) nulls(prefix string) []string {
	nulls := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		nulls[i] = fmt.Sprintf("CAST(NULL AS %s) AS %s%d", c.Type, prefix, i)
	}
	return nulls
}

// each lists a pattern once for the number of each column.
func (t table) each(pattern string) string { return joinEach(t.numbers(), ", ", pattern) }

func (t table) numbers() []int {
	numbers := make([]int, len(t.Columns))
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

func joinEach(numbers []int, separator, pattern string) string {
	items := make([]string, len(numbers))
	for i, n := range numbers {
		items[i] = fmt.Sprintf(pattern, n)
	}
	return strings.Join(items, separator)
}

func (t table) names() []string {
	names := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		names[i] = c.Name
	}
	return names
}

// columnList spells the names of the columns.
func (t table) columnList() string {
	names := t.names()
	for i, name := range names {
		names[i] = sqltext.Identifier(name)
	}
	return strings.Join(names, ", ")
}

// database returns what identifies a database, and makes the write one that
// cannot be undone unless DuckDB stores that database itself.
func (r *Recorder) database(name string) (database, error) {
	if r.tracker.isFixed(name) {
		return database{Name: name}, nil
	} else if name == r.Scratch {
		return r.usersScratch(), nil
	}
	rows, err := r.texts("SELECT path, type FROM system.main.duckdb_databases() WHERE database_name = %s", sqltext.Literal(name))
	if len(rows) == 0 {
		return database{}, err
	}
	if rows[0][1] != "duckdb" {
		r.cannotUndo("%s is not a DuckDB database.", name)
	}
	return database{Name: name, File: rows[0][0]}, nil
}
