package policy

import (
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// AttachForWriting adds READ_WRITE to an ATTACH of a plain string that names no mode. A DuckDB that
// was opened read-only keeps that default even after it is reopened.
func AttachForWriting(s sqltext.Statement) sqltext.Statement {
	options := s.Find(0, "(")
	s = s.Clone()
	if options < 0 {
		s.Append("(READ_WRITE)")
		return s.Reread()
	}
	for i := options; i < s.Len(); i++ {
		if option := strings.ReplaceAll(s.Name(i), "_", ""); option == "readonly" || option == "readwrite" {
			return s
		}
	}
	s.Replace(options, options+1, "(READ_WRITE,")
	return s.Reread()
}

// AttachForReading makes such an ATTACH read-only.
func AttachForReading(s sqltext.Statement) sqltext.Statement {
	p := &Plan{Statement: s.Clone()}
	options, a := []string{"READ_ONLY"}, attachment{options: p.Find(0, "(")}
	if a.options < 0 {
		a.options = p.Len()
	}
	for _, option := range a.listOptions(p) {
		if name := strings.ReplaceAll(p.Name(option.From), "_", ""); name != "readonly" && name != "readwrite" {
			options = append(options, p.Text(option.From, option.To))
		}
	}
	a.setOptions(p, options...)
	return p.Reread()
}

// AttachInstead has such an ATTACH open another file.
func AttachInstead(s sqltext.Statement, file string) sqltext.Statement {
	s = s.Clone()
	path := s.Skip(1, "or", "replace", "if", "not", "exists", "database")
	s.Replace(path, path+1, sqltext.Literal(file))
	return s.Reread()
}
