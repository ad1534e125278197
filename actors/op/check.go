package op

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
)

// CheckKind is a kind of mistake that the data can prove.
type CheckKind string

// docs/checks.md says what each kind proves.
const (
	NoMatch      CheckKind = "no_match"
	RepeatedRows CheckKind = "repeated_rows"
	NullInNotIn  CheckKind = "null_in_not_in"
	CutDay       CheckKind = "cut_day"
	TiedLimit    CheckKind = "tied_limit"
	EmptyJoin    CheckKind = "empty_join"
	ManyMatches  CheckKind = "many_matches"
	LossyCast    CheckKind = "lossy_cast"
)

// Check is a fact about the data that the author of some SQL is unlikely to have meant. Its JSON is what clients see.
type Check struct {
	Kind CheckKind `json:"kind"`
	// Message gives the fact, and says what to write instead.
	Message string `json:"message"`
	Column  string `json:"column,omitempty"`
	// Values are those of Column that are nearest to a text which it lacks, or all if they are few.
	Values []string `json:"values,omitzero"`
	// Rows counts the rows that the fact is about, and Times is how often a join takes one at most.
	Rows  int64 `json:"rows,omitempty"`
	Times int64 `json:"times,omitempty"`
}

// Findings are what the checks of a call have found.
type Findings struct {
	Checks []Check `json:"checks,omitempty"`
	// Skipped has the kinds that were due and could not be finished.
	Skipped []CheckKind `json:"checksSkipped,omitempty"`
}

// IsEmpty reports whether there is nothing to say.
func (f Findings) IsEmpty() bool { return len(f.Checks) == 0 && len(f.Skipped) == 0 }

// MaxChecks is the most checks that one call is given.
const MaxChecks = 5

// With returns the findings and some more, each once.
func (f Findings) With(more Findings) Findings {
	f.Checks, f.Skipped = slices.Clip(f.Checks), slices.Clip(f.Skipped)
	for _, check := range more.Checks {
		isSame := func(other Check) bool { return other.Message == check.Message }
		if len(f.Checks) < MaxChecks && !slices.ContainsFunc(f.Checks, isSame) {
			f.Checks = append(f.Checks, check)
		}
	}
	for _, kind := range more.Skipped {
		if !slices.Contains(f.Skipped, kind) {
			f.Skipped = append(f.Skipped, kind)
		}
	}
	return f
}

// Lines returns the findings as text, one line for each check.
func (f Findings) Lines() (lines []string) {
	for _, check := range f.Checks {
		lines = append(lines, "check "+string(check.Kind)+": "+check.Message)
	}
	var skipped []string
	for _, kind := range f.Skipped {
		skipped = append(skipped, string(kind))
	}
	if skipped != nil {
		lines = append(lines, "checks skipped: "+strings.Join(skipped, ", "))
	}
	return lines
}

// resultStart is how every result object begins. Findings come next, so that they are read before the rows.
const resultStart = `{"success":true,`

// Members returns the findings as members of a JSON object, each followed by a comma.
func (f Findings) Members() []byte {
	if f.IsEmpty() {
		return nil
	}
	object := Marshal(f)
	return append(object[1:len(object)-1], ',')
}

// AddTo returns a result object with the findings in it.
func (f Findings) AddTo(result []byte) []byte {
	rest, isResult := bytes.CutPrefix(result, []byte(resultStart))
	if f.IsEmpty() || !isResult {
		return result
	}
	return slices.Concat([]byte(resultStart), f.Members(), rest)
}

// FindingsIn returns those of a result object, without reading its rows.
func FindingsIn(result []byte) (f Findings) {
	if !bytes.HasPrefix(result, []byte(resultStart+`"checks`)) {
		return f
	}
	members := map[json.Token]any{"success": new(bool), "checks": &f.Checks, "checksSkipped": &f.Skipped}
	decoder := json.NewDecoder(bytes.NewReader(result))
	_, _ = decoder.Token() // the brace
	for {
		name, err := decoder.Token()
		if err != nil || members[name] == nil || decoder.Decode(members[name]) != nil {
			return f
		}
	}
}

// OnlyFindings returns a result object that has nothing but the findings of another, or nil if there are none.
func OnlyFindings(result []byte) []byte {
	findings := FindingsIn(result)
	if findings.IsEmpty() {
		return nil
	}
	return findings.AddTo([]byte(resultStart + `"rows":[]}`))
}
