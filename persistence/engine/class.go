package engine

import "slices"

// class groups statements by what the guard must do about them.
type class int

const (
	unknown     class = iota
	read              // expected to leave tables alone; its transaction makes sure
	write             // changes tables or the catalog
	copying           // COPY, in any direction
	export            // EXPORT DATABASE
	importing         // IMPORT DATABASE
	control           // BEGIN, COMMIT, ROLLBACK
	setting           // SET, RESET, USE
	pragma            // PRAGMA
	attach            // ATTACH
	detach            // DETACH
	extension         // LOAD, INSTALL
	secret            // CREATE SECRET, DROP SECRET
	maintenance       // CHECKPOINT, VACUUM, ANALYZE
)

var classOfVerb = map[string]class{
	"(": read, "call": read, "deallocate": read, "desc": read, "describe": read, "execute": read,
	"from": read, "pivot": read, "pivot_longer": read, "pivot_wider": read, "select": read, "show": read,
	"summarize": read, "table": read, "unpivot": read, "values": read, "with": read,

	"alter": write, "comment": write, "create": write, "delete": write, "drop": write,
	"insert": write, "merge": write, "truncate": write, "update": write,

	"abort": control, "begin": control, "commit": control, "end": control, "rollback": control, "start": control,

	"copy": copying, "export": export, "import": importing,
	"reset": setting, "set": setting, "use": setting, "pragma": pragma,
	"attach": attach, "detach": detach, "install": extension, "load": extension,
	"analyse": maintenance, "analyze": maintenance, "checkpoint": maintenance, "vacuum": maintenance,
}

func (s statement) verb() string {
	if s.word(s.body) == "force" {
		return s.word(s.body + 1)
	}
	return s.word(s.body)
}

// object returns the index of the word that says what a CREATE, DROP or ALTER acts on.
func (s statement) object() int {
	i := s.body + 1
	for s.is(i, "or", "replace", "local", "temp", "temporary", "persistent", "recursive", "unique") {
		i++
	}
	return i
}

func (s statement) class() class {
	if s.tokens == nil {
		return read
	}
	if s.is(s.body, "create", "drop", "alter") {
		switch s.word(s.object()) {
		case "secret":
			return secret
		case "database", "extension", "external": // these change the instance in ways that cannot be restored
			return unknown
		}
	}
	return classOfVerb[s.verb()]
}

func (s statement) createsTemporary() bool {
	return s.verb() == "create" && s.class() == write && s.is(s.object()-1, "temp", "temporary")
}

// expectsToWrite is a guess that saves trying a read-only transaction first.
func (s statement) expectsToWrite() bool {
	switch s.class() {
	case write:
		return !s.createsTemporary()
	case copying:
		return s.find(s.body, "from") >= 0
	case pragma:
		return !s.isAssignment() && !slices.Contains(readingPragmas, s.name(1))
	case importing, attach, secret:
		return true
	}
	return false
}

// endsWithCall reports whether all that the statement does is lost with its connection.
func (s statement) endsWithCall() bool {
	return s.class() == setting || s.isAssignment() || s.createsTemporary() || s.word(0) == "prepare"
}

// isAssignment reports whether the statement gives a setting or variable a value.
func (s statement) isAssignment() bool {
	return s.class() == setting || (s.class() == pragma && s.is(2, "="))
}

func (s statement) setsSearchPath() bool {
	return s.is(0, "use") || s.is(1, "schema", "search_path") || (s.is(1, "session") && s.is(2, "schema", "search_path"))
}

// changesSession reports whether the statement may leave something on its
// connection that a rollback does not undo.
func (s statement) changesSession() bool {
	return s.class() == setting || s.class() == pragma || s.is(0, "prepare", "deallocate") || s.calls("setseed")
}

// reachesOutside reports whether the statement may do what neither a rollback
// nor a new connection undoes.
func (s statement) reachesOutside() bool {
	switch s.class() {
	case export, detach, secret:
		return true
	case attach:
		return s.is(1, "or")
	}
	for i := range s.tokens {
		if from, _ := s.copyTarget(i); from > 0 {
			return true
		}
	}
	return false
}

// aimsAtScratch is a guess that herd_scratch is what the statement writes, or has later ones write.
func (s statement) aimsAtScratch() bool {
	for i := 1; i < len(s.tokens); i++ {
		isSource := s.is(i-1, "from", "join", "using", ",") && !s.is(i-2, "delete")
		if s.name(i) == scratch && !isSource {
			return true
		}
	}
	return false
}
