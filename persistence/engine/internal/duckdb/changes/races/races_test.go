package races

import "testing"

func TestOnlyTheSecondOfTwoThatWouldLoseWorkIsRefused(t *testing.T) {
	writes := map[string]func(*Touch){
		"insert":        func(*Touch) {},
		"drop":          func(t *Touch) { t.Erased = true },
		"rename":        func(t *Touch) { t.Altered = true },
		"delete row 1":  func(t *Touch) { t.Removed.AddShared(1) },
		"update row 1":  func(t *Touch) { t.Updated.AddShared(1) },
		"update row 2":  func(t *Touch) { t.Updated.AddShared(2) },
		"delete own":    func(t *Touch) { t.Removed.AddShared(FirstNewRow) },
		"update own":    func(t *Touch) { t.Updated.AddShared(FirstNewRow) },
		"delete unread": func(t *Touch) { t.Removed.All = true },
	}
	for _, test := range []struct {
		first, second string
		refused       bool
	}{
		{"insert", "insert", false}, {"insert", "drop", true}, {"drop", "insert", true},
		{"insert", "rename", false}, {"rename", "insert", true},
		{"delete row 1", "update row 1", true}, {"update row 1", "delete row 1", true},
		{"delete row 1", "update row 2", false},
		{"delete own", "update own", false}, {"delete unread", "update row 2", true},
		{"delete unread", "insert", false},
	} {
		var gate Gate
		first, second := gate.Begin(), gate.Begin()
		writes[test.first](first.Touch("t"))
		writes[test.second](second.Touch("t"))
		if err := gate.Enter(first); err != nil {
			t.Fatal(err)
		}
		gate.Leave(first, true)
		after := gate.Begin()
		writes[test.second](after.Touch("t"))
		if err := gate.Enter(after); err != nil {
			t.Errorf("%s, and after its commit %s: %v", test.first, test.second, err)
		}
		gate.Leave(after, false)
		if err := gate.Enter(second); (err != nil) != test.refused {
			t.Errorf("%s beside %s: %v", test.first, test.second, err)
		}
		gate.Leave(second, false)
		if len(gate.commits) > 0 {
			t.Errorf("the gate keeps %d commits, with no transaction open", len(gate.commits))
		}
	}
}
