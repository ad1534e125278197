package lens

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/plan"
	"github.com/duckherd/duckherd/persistence/engine/internal/duckdb/policy"
	"github.com/duckherd/duckherd/persistence/engine/internal/sqltext"
)

// safeOperators compute rows from their children and from constants.
var safeOperators = sqltext.Words(`PROJECTION FILTER AGGREGATE_AND_GROUP_BY WINDOW UNNEST LIMIT ORDER_BY TOP_N DISTINCT
	SAMPLE PIVOT CHUNK_GET DELIM_GET EXPRESSION_GET DUMMY_SCAN EMPTY_RESULT CTE_REF MATERIALIZED_CTE RECURSIVE_CTE
	DELIM_JOIN COMPARISON_JOIN ANY_JOIN CROSS_PRODUCT POSITIONAL_JOIN ASOF_JOIN DEPENDENT_JOIN UNION EXCEPT INTERSECT`)

// operator is as much of a node of DuckDB's serialised plan as says what it touches.
type operator struct {
	Type     string
	Children []operator
	Function qualifiedName `json:"qname"`
	View     qualifiedName `json:"source_name"`
	// Names has all the columns of a scan, and Read says which of them it reads.
	Names   []string
	Read    []struct{ Index uint64 } `json:"column_indexes"`
	Scanned entry                    `json:"function_data"`
	Written entry                    `json:"table_info"`
	Defined entry                    `json:"info"`
}

type qualifiedName struct{ Path []string }

type entry struct {
	Name qualifiedName `json:"qualified_name"`
}

const errNoPlan = policy.Refusal("The statement is refused because DuckDB cannot show its plan, which a policy " +
	"needs. A PIVOT must list its values: ON column IN ('a', 'b').")

// vetted is what the plan of a statement has shown.
type vetted struct {
	// created is the path of the table that it creates, if any.
	created []string
	// serialized is the plan, if it joins tables and has one of our secure views.
	serialized []byte
}

// vetPlan binds SQL without running it, and refuses it unless all of its plan is known to be safe.
func (v *viewpoint) vetPlan(sql string) (found vetted, _ error) {
	serialized, err := plan.Serialize(v.guard.Conn.Probe, sql)
	if err != nil {
		return found, err
	}
	var answer struct{ Plans []operator }
	err = json.Unmarshal(serialized, &answer)
	// Operators of other kinds give these names to members of other shapes. One that is needed is then empty.
	if _, isOtherShape := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !isOtherShape {
		return found, errNoPlan
	}
	if len(answer.Plans) != 1 {
		return found, cmp.Or[error](v.guard.Conn.TryPrepare(sql), errNoPlan)
	}
	root := &answer.Plans[0]
	if path := root.Defined.Name.Path; root.Type == "LOGICAL_CREATE_TABLE" && len(path) > 2 && v.isNew(path, sql) {
		found.created = path
	}
	if root.joinsSecureView(false) {
		found.serialized = serialized
	}
	return found, v.vetOperator(root)
}

func (o *operator) joinsSecureView(isJoined bool) bool {
	if o.Type == "LOGICAL_SECURE_VIEW" {
		return isJoined
	}
	return slices.ContainsFunc(o.Children, func(child operator) bool {
		return child.joinsSecureView(isJoined || len(o.Children) > 1)
	})
}

// isNew reports whether CREATE TABLE leaves a table of its own making at a path.
func (v *viewpoint) isNew(path []string, sql string) bool {
	s := sqltext.One(sql)
	return v.at(path) == nil || !s.Is(s.Object()+1, "if")
}

func (v *viewpoint) vetOperator(o *operator) (err error) {
	switch kind := strings.TrimPrefix(o.Type, "LOGICAL_"); kind {
	case "SECURE_VIEW":
		if s := v.shadowAt(o.View.Path); s != nil && s.isSecure {
			return nil
		}
	case "GET":
		err = v.vetScan(o)
	case "INSERT", "UPDATE", "DELETE", "MERGE_INTO":
		err = v.vetWrite(o.Written.Name.Path, false)
	case "CREATE_TABLE":
		err = v.vetWrite(o.Defined.Name.Path, true)
	case "DROP":
		if path := o.Defined.Name.Path; len(path) > 2 { // or else it is IF EXISTS, of nothing
			err = v.vetWrite(path, true)
		}
	default:
		if !safeOperators[kind] {
			err = refuse("The statement is refused because its plan has %s, which is not known to be safe under a "+
				"policy.", kind)
		}
	}
	for i := 0; i < len(o.Children) && err == nil; i++ {
		err = v.vetOperator(&o.Children[i])
	}
	return err
}

func (v *viewpoint) vetScan(o *operator) error {
	function, table := strings.Join(o.Function.Path, "."), o.Scanned.Name.Path
	switch function = strings.TrimPrefix(function, "system.main."); {
	case safeTableFunctions[function]:
		return nil
	case function != "seq_scan" || len(table) < 3:
		return refuseFunction(function)
	case table[0] == temp || v.isUsersScratch(table):
		return nil
	}
	if r := v.at(table); r == nil || (!r.isWhole() && !readsOnlyWhatIsSeen(o, r)) {
		return refuse("The statement is refused because it reads a table in a way that the policy cannot follow. " +
			"Name the table itself.")
	}
	return nil
}

func readsOnlyWhatIsSeen(scan *operator, r *relation) bool {
	for _, column := range scan.Read {
		if column.Index >= uint64(len(scan.Names)) || r.changes(scan.Names[column.Index]) {
			return false
		}
	}
	return r.lacksOnlyColumns() && len(scan.Read) > 0
}

func (v *viewpoint) vetWrite(path []string, mayBeAbsent bool) error {
	if len(path) < 3 {
		return errNoPlan
	}
	r := v.at(path)
	if path[0] == temp || v.isUsersScratch(path) || (r == nil && mayBeAbsent) || (r != nil && r.isWritable()) {
		return nil
	}
	return refuse("The statement is refused because it writes a table that is read-only under this policy.")
}

// isUsersScratch reports whether a table is in the scratch database of a user over the network. Each of a user's
// policies has one of its own.
func (v *viewpoint) isUsersScratch(path []string) bool {
	return path[0] != policy.Scratch && path[0] == v.guard.Scratch()
}
