package engine

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/duckherd/duckherd/actors/task"
)

// check binds a script's statements without running any. So a name that an
// earlier statement would have created or brought into scope cannot be found,
// and is given the benefit of the doubt.
func (g *guard) check(statements []statement) error {
	namesChanged := false
	for _, s := range statements {
		switch s.class() {
		case unknown:
			return withLine(s.unsupported(), s.line)
		case read, write, copying:
			err := g.checkOne(s, namesChanged)
			if err != nil && (!namesChanged || asMistake(err).Type == permissionError) {
				return withLine(err, s.line)
			}
			namesChanged = namesChanged || s.is(0, "create", "alter", "prepare")
		case setting:
			namesChanged = namesChanged || s.setsSearchPath() || s.is(1, "variable")
		case control, maintenance:
		default:
			namesChanged = true
		}
	}
	return nil
}

func (g *guard) checkOne(s statement, namesChanged bool) error {
	if err := g.vetFunctions(s); err != nil {
		return err
	}
	p, err := g.conn.prepare(s.sql())
	if err != nil {
		return err
	}
	p.close()
	if g.query.Access == task.ReadWrite {
		return nil
	}
	if from, _ := s.copyTarget(s.body); from > 0 {
		return g.needsReadWrite("COPY … TO, which writes a file,")
	}
	if s.expectsToWrite() && !namesChanged && !strings.Contains(strings.ToLower(s.sql()), scratch) {
		return g.needsReadWrite(strings.ToUpper(s.verb()))
	}
	return nil
}

var lineOfError = regexp.MustCompile(`\n+LINE (\d+):(?s:.*)`)

// withLine gives an error its line in the whole script, in the place of the
// excerpt in which DuckDB names one in a statement that follows some others.
func withLine(err error, linesBefore int) error {
	mistake := asMistake(err)
	if mistake.Line > 0 {
		return mistake
	}
	line := 1
	if match := lineOfError.FindStringSubmatch(mistake.Message); match != nil {
		line, _ = strconv.Atoi(match[1])
	}
	mistake.Message, mistake.Line = lineOfError.ReplaceAllString(mistake.Message, ""), linesBefore+line
	return mistake
}
