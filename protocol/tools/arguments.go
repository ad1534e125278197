package tools

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
	"github.com/tidwall/gjson"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/actors/task"
)

// arguments are a call's checked values, with defaults filled in.
type arguments map[string]gjson.Result

// readArguments reports every argument that is wrong, so one retry is enough.
func readArguments(params []Param, raw json.RawMessage) (arguments, error) {
	object := gjson.ParseBytes(raw)
	if object.Type != gjson.Null && !object.IsObject() {
		return nil, errors.New("the arguments must be an object")
	}
	var (
		given, args = arguments{}, arguments{}
		faults      []string
	)
	if object.IsObject() {
		for name, value := range object.ForEach {
			given[name.Str] = value
		}
	}
	for _, p := range params {
		value := given[p.Name]
		delete(given, p.Name)
		if p.leftEmpty(value) {
			value = gjson.Result{}
		}
		switch {
		case value.Type == gjson.String && p.takesAnyText(): // such as SQL, which may be megabytes
			args[p.Name] = value
		case value.Type != gjson.Null:
			checked, err := p.Check(json.RawMessage(value.Raw))
			args[p.Name] = gjson.ParseBytes(checked)
			if err != nil {
				faults = append(faults, fmt.Sprintf("argument %s %v.", p.Name, err))
			}
		case p.required():
			faults = append(faults, fmt.Sprintf("argument %s is required.", p.Name))
		case p.Default != nil:
			args[p.Name] = gjson.ParseBytes(p.Default)
		}
	}
	delete(given, "wait_for_previous") // Gemini CLI adds it to every tool, for its own use
	const maxUnknown = 10
	for _, unknown := range slices.Sorted(maps.Keys(given))[:min(len(given), maxUnknown)] {
		names := make([]string, len(params))
		for i, p := range params {
			names[i] = p.Name
		}
		faults = append(faults, fmt.Sprintf("unknown argument %.60q.%s", unknown, Suggest(unknown, names)))
	}
	if faults != nil {
		return nil, errors.New(strings.Join(faults, " "))
	}
	return args, nil
}

// leftEmpty reports whether a value stands for none, as it does when a model fills
// in every argument. To a declared tool, zero and any text that it allows are values.
func (p *Param) leftEmpty(value gjson.Result) bool {
	switch {
	case p.required():
		return false
	case value.Raw == `""`:
		_, err := p.Check(json.RawMessage(value.Raw))
		return p.optional || err != nil
	}
	return p.optional && p.Type == op.Integer && (value.Raw == "0" || value.Raw == "0.0" || value.Raw == `"0"`)
}

// text is empty if the argument is absent.
func (a arguments) text(name string) string { return a[name].Str }

// texts is nil if the argument is absent.
func (a arguments) texts(name string) (texts []string) {
	for _, item := range a[name].Array() {
		texts = append(texts, item.Str)
	}
	return texts
}

func (a arguments) flag(name string) bool { return a[name].Type == gjson.True }

// json is nil if the argument is absent.
func (a arguments) json(name string) json.RawMessage {
	if !a[name].Exists() {
		return nil
	}
	return json.RawMessage(a[name].Raw)
}

// integer is 0 if the argument is absent, and the nearest int64 if it is huge.
func (a arguments) integer(name string) int64 {
	n, _ := strconv.ParseInt(a[name].Raw, 10, 64)
	return n
}

func (a arguments) milliseconds(name string) time.Duration {
	return task.Milliseconds(float64(a.integer(name)))
}

// Suggest returns a sentence that names the likely choice, or else all of them.
func Suggest(typed string, choices []string) string {
	if len(choices) == 0 {
		return ""
	}
	typed = strings.ToLower(typed[:min(len(typed), 128)])
	distance := func(choice string) int { return levenshtein.ComputeDistance(typed, strings.ToLower(choice)) }
	nearest := slices.MinFunc(choices, func(a, b string) int { return distance(a) - distance(b) })
	if distance(nearest) <= max(2, len(nearest)/3) {
		return fmt.Sprintf(" Did you mean %q?", nearest)
	}
	const maxListed = 30
	return " The choices are: " + strings.Join(choices[:min(len(choices), maxListed)], ", ") + "."
}
