package trino

import (
	"fmt"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/actors/op"
)

// Kind is what a statement may do.
type Kind int

// A statement that is of none of these kinds is refused.
const (
	// Read only returns rows.
	Read Kind = iota
	// Setting changes only its session.
	Setting
	// Privileged changes nothing, but is not for a read-only client: it takes a role, or plans a write.
	Privileged
	// Write is anything else.
	Write
)

// maxNesting bounds statements within statements, as in EXECUTE IMMEDIATE.
const maxNesting = 4

// Statement is one statement of a script.
type Statement struct {
	// Line is the line of the script on which it starts, from 1.
	Line   int
	tokens tokens
}

// Split reads a script. Its statements keep their lines, so an error's position is that in the script.
func Split(script string) (statements []Statement) {
	const maxPadding = 10000
	line := 1
	for _, t := range split(tokenize(script)) {
		own := slices.Clone(t)
		own[0].gap = strings.Repeat("\n", min(line-1, maxPadding)) + own[0].gap
		statements = append(statements, Statement{Line: line + strings.Count(t[0].gap, "\n"), tokens: own})
		line += strings.Count(t.String(), "\n")
	}
	return statements
}

// SQL returns the statement as it is sent.
func (s Statement) SQL() string { return s.tokens.String() }

// Plan is what a statement will do.
type Plan struct {
	Kind Kind
	// The rest is set for a Write.
	Change      op.Change
	Destructive bool
	// Table and Stepwise are as in an [Intent].
	Table    []string
	Stepwise bool
}

func notSupported(message string) error {
	return &op.QueryError{Type: op.NotSupported, Message: message}
}

// Plan says what each statement of a script would do, up to the first that is refused. Each kind of
// statement is listed by name, so one that a later Trino adds is refused and not treated as a read.
func (s *Session) Plan(script []Statement) (plans []Plan, err error) {
	then := s.clone()
	for _, statement := range script {
		plan, err := then.plan(statement.tokens, 0)
		if err != nil {
			return plans, err
		}
		plans = append(plans, plan)
	}
	return plans, nil
}

// planSession plans a statement that changes the session. It also applies the change, since later plans depend on it.
func (s *Session) planSession(t tokens) (Plan, error) {
	switch name := t[1:].name(); {
	case t.is(0, "use") && len(name) == 2:
		s.Catalog, s.Schema = name[0], name[1]
	case t.is(0, "use") && len(name) == 1:
		s.Schema = name[0]
	case t.is(0, "prepare") && t.is(2, "from"):
		s.prepared[unquote(t[1].text)] = t[3:].String()
	case t.is(1, "session") && t.is(2, "authorization"):
		return Plan{}, notSupported("The user is that of --db-path, and cannot be changed: " +
			"duckherd could no longer stop the queries.")
	case t.is(1, "session") && slices.Equal(t[2:].name(), []string{backstopProperty}):
		return Plan{}, errSetsBackstop
	case t.is(0, "set") && t.is(1, "session"):
		s.properties[strings.Join(t[2:].name(), ".")] = unquote(t.word(len(t) - 1))
	case t.is(0, "set") && !t.is(1, "path", "time"):
		return Plan{Kind: Privileged}, nil
	}
	return Plan{Kind: Setting}, nil
}

func (s *Session) plan(t tokens, depth int) (Plan, error) {
	if depth > maxNesting {
		return Plan{}, notSupported(fmt.Sprintf("Statements are nested more than %d deep.", maxNesting))
	}
	if s.Confined && s.mayNameRuntime(t) {
		return Plan{}, ErrRuntime
	}
	if setsBackstop(t) {
		return Plan{}, errSetsBackstop
	}
	switch first := t.word(0); first {
	case "select", "with", "values", "table", "(", "show":
		return planQuery(t), nil
	case "describe", "desc":
		if sql, found := s.preparedAs(unquote(t.word(2))); found && t.is(1, "input", "output") {
			return planQuery(tokenize(sql)), nil // describing calls its table functions, to learn their columns
		}
		return Plan{}, nil
	case "explain":
		return s.planExplain(t[1:], depth)
	case "execute":
		return s.planExecute(t[1:], depth)
	case "use", "prepare", "deallocate", "set", "reset":
		return s.planSession(t)
	case "start", "begin", "commit", "rollback":
		return Plan{}, notSupported("There are no transactions on a Trino cluster, " +
			"since most of its connectors refuse to write in one. " +
			"Each statement commits by itself: leave out " + strings.ToUpper(first) + ".")
	case "insert", "update", "delete", "merge", "truncate":
		return s.planRows(t), nil
	case "create", "drop", "alter", "comment", "refresh":
		return s.planDefinition(t), nil
	case "analyze":
		return write(op.Alter, "statistics of", s.qualify(t[1:].name(), 3), false), nil
	case "grant", "revoke", "deny":
		return write(op.Alter, "privileges of", nameAfter(t, "on", "to", "from"), true), nil
	case "call":
		return planCall(t[1:].name()), nil
	}
	return Plan{}, op.Errorf("SYNTAX_ERROR",
		"No statement that duckherd runs on Trino starts with %.40q. This is Trino's SQL and not DuckDB's: "+
			"a query starts with SELECT or WITH.", t.word(0))
}

// ErrRuntime is the refusal of a [Session] that is Confined.
var ErrRuntime = op.Errorf("PermissionException",
	"Only the role admin may use system.runtime, which has every user's queries. Nothing was run.")

func (s *Session) mayNameRuntime(t tokens) bool {
	for i := range t {
		if unquote(t.word(i)) == "runtime" &&
			(s.Catalog == "system" || (t.is(i-1, ".") && unquote(t.word(i-2)) == "system")) {
			return true
		}
	}
	return false
}

func write(action op.Verb, object string, name []string, destructive bool) Plan {
	return Plan{
		Kind: Write, Change: op.Change{Table: Name(name...), Object: object, Action: action, Uncounted: true},
		Destructive: destructive,
	}
}

func planCall(procedure []string) Plan {
	plan := write(op.Alter, "whatever is changed by", procedure, true)
	plan.Stepwise = true
	return plan
}

// planQuery treats a connector's table function as a write, unless it is known to only read. Most pass
// text to another database, which may do anything with it.
func planQuery(t tokens) Plan {
	for i := range t {
		if !t.is(i, "table") || !t.is(i+1, "(") {
			continue
		}
		name := t[i+2:].name()
		if len(name) > 1 && t.is(i+1+2*len(name), "(") && name[len(name)-1] != "table_changes" {
			return planCall(name)
		}
		if len(name) == 1 && t.is(i+3, "(") &&
			!t.is(i+2, "sequence", "exclude_columns", "select", "values", "with", "(") {
			return planCall(name) // SET PATH can make a connector's function callable by its bare name
		}
	}
	return Plan{}
}

func (s *Session) planExplain(t tokens, depth int) (Plan, error) {
	t, runs := t.after("analyze")
	t, _ = t.after("verbose")
	end := slices.IndexFunc(t, func(next token) bool { return next.text == ")" })
	if t.is(0, "(") && t.is(1, "type", "format") && end > 0 {
		t = t[end+1:]
	}
	plan, err := s.plan(t, depth+1)
	switch {
	case err == nil && plan.Kind == Setting: // planning it has changed the session on which later plans depend
		return Plan{}, notSupported("Only a query or a write can be explained.")
	case err != nil || runs || plan.Kind == Privileged:
		return plan, err
	case plan.Kind == Write && plan.Change.Action != op.Create && plan.Change.Action != op.Replace && !plan.Stepwise:
		return Plan{Kind: Privileged}, nil
	case plan.Kind == Write: // some connectors begin such a write while planning it
		return Plan{}, notSupported("Trino may begin this statement as it plans it, so it is not explained. " +
			"EXPLAIN the query alone.")
	}
	return Plan{}, nil
}

func (s *Session) planExecute(t tokens, depth int) (Plan, error) {
	sql, found := s.preparedAs(unquote(t.word(0)))
	if t.is(0, "immediate") && len(t) > 1 && !t.is(1, "using") {
		sql, found = unquote(t[1].text), true
		if t[1].text[0] != '\'' {
			return Plan{}, notSupported("EXECUTE IMMEDIATE takes a plain string in single quotes.")
		}
	}
	if !found {
		return Plan{}, op.Errorf("NOT_FOUND",
			`No one statement is prepared as %.80q. PREPARE lasts for its call, or for a session: pass session: "new".`,
			t.word(0))
	}
	return s.plan(tokenize(sql), depth+1)
}

func (s *Session) planRows(t tokens) Plan {
	action, target := op.Verb(t.word(0)), t[1:]
	if t.is(1, "into", "from", "table") {
		target = t[2:]
	}
	if action == "truncate" {
		action = op.Delete
	}
	table := s.qualify(target.name(), 3)
	plan := write(action, "", table, action != op.Insert || s.overwrites())
	if len(table) == 3 {
		plan.Table = table
	}
	return plan
}

func (s *Session) planDefinition(statement tokens) Plan {
	action := map[string]op.Verb{
		"create": op.Create, "drop": op.Drop, "alter": op.Alter, "comment": op.Alter, "refresh": op.Replace,
	}[statement.word(0)]
	t, replaces := statement[1:].after("or", "replace")
	if replaces {
		action = op.Replace
	}
	t, _ = t.after("on")
	t, materialized := t.after("materialized")
	object := t.word(0)
	t, _ = t[min(len(t), 1):].after("if", "exists")
	t, _ = t.after("if", "not", "exists")
	name := t.name()
	rest := t[max(2*len(name)-1, 0):]
	switch object {
	case "column":
		object, name = "table", s.qualify(name[:max(len(name)-1, 0)], 3)
	case "table", "view":
		name = s.qualify(name, 3)
	case "schema":
		name = s.qualify(name, 2)
	}
	adds := action == op.Create || statement.is(0, "comment") || (action == op.Alter && rest.is(0, "add"))
	plan := write(action, object, name, !adds)
	plan.Stepwise = rest.is(0, "cascade", "execute")
	if materialized {
		plan.Change.Object = "materialized " + object
	} else if object == "table" {
		plan.Change.Object = ""
		if len(name) == 3 {
			plan.Table = name
		}
	}
	return plan
}

// qualify completes a name to that many parts, as far as the session can.
func (s *Session) qualify(name []string, parts int) []string {
	prefix := []string{s.Catalog, s.Schema}[:min(max(parts-len(name), 0), 2)]
	if slices.Contains(prefix, "") {
		return name
	}
	return slices.Concat(prefix, name)
}

// nameAfter returns the name behind the first of some words.
func nameAfter(t tokens, words ...string) []string {
	for i := range t {
		if t.is(i, words...) && t.is(i+1, "table", "schema", "user", "role") {
			return t[i+2:].name()
		} else if t.is(i, words...) {
			return t[i+1:].name()
		}
	}
	return t.name()
}
