package policy

import (
	"slices"
	"strconv"
	"strings"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/setval"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// sequence is the current state of a sequence.
type sequence struct {
	// database and name are in lower case. path is the qualified name as SQL.
	database, name, path string
	next                 int64
	descends             bool
}

// The START of a sequence's SQL is the value that it gives next.
const sequencesSQL = `
	SELECT lower(database_name), schema_name, lower(sequence_name),
		regexp_extract(sql, 'START (-?\d+) (NO )?CYCLE;$', 1), (increment_by < 0)::VARCHAR
	FROM system.main.duckdb_sequences() ORDER BY ALL`

func listSequences(c duck.Conn) (sequences []sequence, err error) {
	rows, err := c.Texts(sequencesSQL)
	for _, row := range rows {
		next, _ := strconv.ParseInt(row[3], 10, 64)
		sequences = append(sequences, sequence{row[0], row[2], sqltext.Identifier(row[:3]...), next, row[4] == "true"})
	}
	return sequences, err
}

// SequenceWrite returns the sequences that a statement may give to setval, or nil.
func (g *Guard) SequenceWrite(s sqltext.Statement) (w *op.Write, err error) {
	setters := &g.Instance.Setters
	// A read-only engine can write only herd_scratch, and has seen every definition made there.
	unseen := g.Instance.IsWritable() && !setters.IsCurrent()
	if (!unseen && !setters.MayReach(s)) ||
		(!setval.Evaluates(s) && !s.Has("from", "call", "describe", "desc", "show")) {
		return nil, nil
	}
	if g.Detaches == nil || !g.Detaches() {
		return g.searchSetval(g.Conn, s)
	}
	err = g.Instance.Aside(g.Place, func(c duck.Conn) (err error) {
		w, err = g.searchSetval(c, s)
		return err
	})
	return w, err
}

func (g *Guard) searchSetval(c duck.Conn, s sqltext.Statement) (*op.Write, error) {
	scanned := g.Instance.Setters.BeginScan()
	sequences, err := listSequences(c)
	if err != nil {
		return nil, err
	}
	if len(sequences) == 0 && !s.Calls("setval") { // a network user's scratch sequences are not listed
		scanned()
		return nil, nil
	}
	search, err := g.Instance.Setters.NewSearch(c, g.compute, g.computeAside)
	if err != nil {
		return nil, err
	}
	scanned()
	if err := search.Statement(s); err != nil || !search.Found() {
		return nil, err
	}
	return g.sequenceChanges(search, sequences)
}

// sequenceChanges reports the sequences that a search found. If it could not name them all, it
// reports every sequence.
func (g *Guard) sequenceChanges(search *setval.Search, sequences []sequence) (*op.Write, error) {
	var named, own []sequence
	for _, text := range search.Named {
		parts := strings.Split(op.PlainName(text), ".")
		meant := sequence{database: parts[0], name: parts[len(parts)-1]}
		inScratch, before := meant.database == Scratch && len(parts) > 1, len(named)
		for _, s := range sequences {
			if s.name == meant.name && (!inScratch || s.database == Scratch) {
				named = append(named, s)
			}
		}
		if len(named) == before && inScratch && !slices.Contains(own, meant) {
			own = append(own, meant) // a network user's scratch sequences are not listed
		}
		search.Unknown = search.Unknown || (len(named) == before && !inScratch)
	}
	w := &op.Write{WhyNot: "A sequence's position is no part of a transaction."}
	for _, s := range slices.Concat(sequences, own) {
		isNamed := slices.Contains(named, s) || slices.Contains(own, s)
		if s.database == "temp" || (!isNamed && !search.Unknown) {
			continue
		}
		if s.database != Scratch && !g.OwnsDatabase() {
			return nil, g.NeedsReadWrite("Setting the sequence " + s.name)
		}
		change := op.Change{Table: s.name, Object: "sequence", Action: op.Alter, Scratch: s.database == Scratch}
		if s.database != g.Instance.Name {
			change.Table = s.database + "." + s.name
		}
		if s.path != "" {
			change.Position = &op.Position{Sequence: s.path, Before: s.next, After: s.next, Guessed: !isNamed}
		}
		w.Changes = append(w.Changes, change)
	}
	if w.Changes == nil {
		return nil, nil
	}
	return w, nil
}

// NotePositions completes the changes to sequences once their statement has run.
func (g *Guard) NotePositions(changes []op.Change) error {
	return g.Instance.Aside(g.Place, func(c duck.Conn) error {
		sequences, err := listSequences(c)
		for _, s := range sequences {
			for _, change := range changes {
				if p := change.Position; p != nil && p.Sequence == s.path {
					p.After = s.next
				}
			}
		}
		return err
	})
}

// SequenceUndo returns the write that takes back changes to a database's sequences, or nil. A
// sequence that has been used since is moved only forwards, so that it gives no value twice.
func (g *Guard) SequenceUndo(database string, changes []op.Change) (*op.Write, error) {
	sequences, err := listSequences(g.Conn)
	w := &op.Write{WhyNot: "A sequence's position is no part of a transaction."}
	for _, s := range sequences {
		moves := slices.DeleteFunc(slices.Clone(changes), func(c op.Change) bool {
			return c.Position.Sequence != s.path
		})
		if len(moves) == 0 || !strings.EqualFold(s.database, database) {
			continue
		}
		change, last := moves[0], moves[len(moves)-1].Position
		to := change.Position.Before
		isForwards := (to > s.next) != s.descends
		if to != s.next && (isForwards || (s.next == last.After && !last.Guessed)) {
			change.Position = &op.Position{Sequence: s.path, Before: s.next, After: to}
			w.Changes = append(w.Changes, change)
		}
	}
	if w.Changes == nil {
		return nil, err
	}
	return w, err
}

// refuseSetval refuses an expression that may call setval, for a place where it would run unrecorded.
func (g *Guard) refuseSetval(expression string) error {
	if g.Instance.Rules == nil { // --init-sql is trusted
		return nil
	}
	w, err := g.SequenceWrite(sqltext.One("SELECT " + expression))
	if w != nil {
		return refuse("setval cannot be part of a name, an option or a setting. Call it in a SELECT of its own.")
	}
	return err
}

// vetOptions refuses setval in a statement that is no query, such as a SET or an ATTACH.
func (g *Guard) vetOptions(s sqltext.Statement) error {
	if readsOrWritesData(s) || setval.Evaluates(s) || !s.Has("(") {
		return nil
	}
	return g.refuseSetval(s.Text(1, s.Len()))
}

// vetHiddenSetval refuses to store SQL that may call setval in a user's own scratch, since no
// search can see the definitions there.
func (g *Guard) vetHiddenSetval(p Plan) error {
	if !g.isUser() || p.Kind != sqltext.Write || !p.Is(0, "create", "alter") || p.CreatesTemporary() ||
		(p.Is(0, "create") && setval.Evaluates(p.Statement)) {
		return nil
	}
	s := p.Reread()
	// SequenceWrite loads the names that lead to setval.
	if _, err := g.SequenceWrite(sqltext.One("SELECT 1")); err != nil || !g.Instance.Setters.MayReach(s) {
		return err
	}
	current, err := g.Conn.Text("SELECT system.main.current_database()")
	if err != nil || (current != g.Scratch() && !s.Mentions(g.Scratch())) {
		return err
	}
	search, err := g.Instance.Setters.NewSearch(g.Conn, g.compute, g.computeAside)
	if err != nil {
		return err
	}
	if err := search.Definition(s); err != nil || !search.Found() {
		return err
	}
	return refuse("What may call setval cannot be stored in herd_scratch over the network, " +
		"because its calls could not be recorded. " +
		"Call it in the query itself.")
}
