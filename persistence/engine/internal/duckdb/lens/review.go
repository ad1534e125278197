package lens

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/engine/internal/duck"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/policy"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// inTransaction gives use a viewpoint in a transaction of its own.
func (l *Lens) inTransaction(use func(*viewpoint) error) error {
	if err := l.guard.Conn.Exec("BEGIN TRANSACTION READ ONLY"); err != nil {
		return err
	}
	v, err := l.newViewpoint(Terms{})
	if err == nil {
		err = use(v)
	}
	return cmp.Or(err, l.guard.Conn.Exec("ROLLBACK"))
}

// Review tells a policy's owner what it shows, and what is wrong with it. No transaction may be open.
func (l *Lens) Review(asked op.ReviewPolicy) (json.RawMessage, error) {
	review := op.PolicyReview{Tables: []op.SeenTable{}, Hidden: []op.HiddenTable{}}
	l.isCurrent = false // the rules of a remembered world may have other lines
	err := l.inTransaction(func(v *viewpoint) error {
		v.isDrafting = asked.Sample
		if review.Problems = v.problems(); review.Problems != nil {
			return nil
		}
		for _, r := range v.relations {
			if r.path[0] == policy.Scratch && r.hidden != "" {
				continue
			}
			name := r.shadowName()
			if err := v.castShadow(name, r); err != nil {
				return err
			}
			if s := v.shadows[name]; s.failure != nil {
				review.Hidden = append(review.Hidden, op.HiddenTable{Name: v.shortName(r), Why: whyHidden(r, s)})
			} else {
				review.Tables = append(review.Tables, v.seen(r, s.columns, asked.Sample))
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return json.Marshal(review)
}

func whyHidden(r *relation, s *shadow) string {
	if refusal, ok := errors.AsType[policy.Refusal](s.failure); ok {
		return strings.TrimSuffix(string(refusal), ".")
	}
	return cmp.Or(r.hidden, "it needs what is hidden")
}

func (v *viewpoint) problems() (problems []op.PolicyProblem) {
	add := func(rule identity.Rule, format string, args ...any) {
		problem := op.PolicyProblem{Line: rule.Line, Message: fmt.Sprintf(format, args...)}
		if !slices.Contains(problems, problem) {
			problems = append(problems, problem)
		}
	}
	if v.intruder != "" {
		add(identity.Rule{}, "the stored macro %s takes the place of a built-in function; rename it", v.intruder)
	}
	for _, rule := range v.unmatched {
		add(rule, "%s names nothing in the database", strings.Join(rule.Name, "."))
	}
	for _, r := range v.relations {
		for i, rule := range slices.Concat(r.masks, r.rows) {
			source := sqltext.Identifier(r.path...)
			if r.isView {
				source = r.storedShape()
			}
			sql, err := v.qualified(rule)
			if err == nil && i >= len(r.masks) {
				err = v.bind("1", source+" WHERE "+sql)
			} else if err == nil {
				err = v.bind(sql, source)
			}
			if err != nil {
				message := strings.Join(strings.Fields(cmp.Or(duck.AsError(err).Text, err.Error())), " ")
				add(rule, "the SQL does not fit %s: %s", strings.Join(v.shortName(r), "."), message)
			}
		}
	}
	return problems
}

func (v *viewpoint) seen(r *relation, columns []string, sample bool) op.SeenTable {
	table := op.SeenTable{Name: v.shortName(r), IsView: r.isView, ReadOnly: !r.isWritable()}
	table.ReadsFiles = sqltext.One(r.sql).FileSources() != nil
	for i, name := range columns {
		column := op.SeenColumn{Name: name}
		if masks := rulesFor(r.masks, name); masksDiffer(masks) {
			column.Mask = "NULL"
		} else if masks != nil {
			column.Mask = masks[0].SQL
		}
		if sample && !r.isView && r.columns[i].dataType == "VARCHAR" {
			column.LooksLike = v.looksLike(r, name)
		}
		if rulesFor(r.hides, name) != nil {
			table.Hidden = append(table.Hidden, name)
		} else {
			table.Columns = append(table.Columns, column)
		}
	}
	for _, rule := range r.rows {
		table.Rows = append(table.Rows, rule.SQL)
	}
	if r.copyOf != nil {
		table.CopyOf = v.shortName(r.copyOf)
	}
	return table
}

type personalValue struct {
	kind    string
	pattern *regexp.Regexp
}

var personalValues = sync.OnceValue(func() []personalValue {
	return []personalValue{
		{"an e-mail address", regexp.MustCompile(`^[^@\s]+@[^@\s]+\.\pL{2,}$`)},
		{"an official number", regexp.MustCompile(`^\d{3}-\d{2}-\d{4}$`)},
		{"a bank account or a " +
			"card", regexp.MustCompile(`^([A-Z]{2}\d{2}( ?[A-Z\d]){11,30}|[3-6]\d{3}([ -]?\d{4}){3})$`)},
		{"a phone number", regexp.MustCompile(`^(\+\d[\d ().-]{7,18}|\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4})$`)},
		{"an address", regexp.MustCompile(`^\d{1,3}(\.\d{1,3}){3}$`)},
	}
})

// looksLike returns the kind of personal data that at least half of a column's first values are, or "".
func (v *viewpoint) looksLike(r *relation, column string) string {
	rows, _ := v.guard.Conn.Probe(fmt.Sprintf("SELECT left(c, 100) FROM (SELECT %s AS c FROM %s LIMIT 1000) WHERE c "+
		"<> ''",
		sqltext.Identifier(column), sqltext.Identifier(r.path...))) // without values, its name decides
	for _, personal := range personalValues() {
		fitting := 0
		for _, row := range rows {
			if personal.pattern.MatchString(row[0]) {
				fitting++
			}
		}
		if fitting > 0 && 2*fitting >= len(rows) {
			return personal.kind
		}
	}
	return ""
}
