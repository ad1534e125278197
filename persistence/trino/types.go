package trino

import "encoding/json"

// Column is a column of a query.
type Column struct {
	Name string
	// Type is as Trino spells it, and Signature the same in parts.
	Type      string
	Signature Type `json:"typeSignature"`
}

// Type is a type of Trino's.
type Type struct {
	// Name has no arguments, as in "timestamp with time zone".
	Name string
	// Numbers are a length, or a precision and a scale.
	Numbers []int
	// Members are an array's element, a map's key and value, or a row's fields.
	// Fields has their names, which are empty where they have none.
	Members []Type
	Fields  []string
}

// UnmarshalJSON reads a type signature.
func (t *Type) UnmarshalJSON(encoded []byte) error {
	var signature struct {
		RawType   string
		Arguments []struct {
			Kind  string
			Value json.RawMessage
		}
	}
	err := json.Unmarshal(encoded, &signature)
	*t = Type{Name: signature.RawType}
	for i := 0; i < len(signature.Arguments) && err == nil; i++ {
		var member struct {
			FieldName     struct{ Name string }
			TypeSignature Type
		}
		switch argument := signature.Arguments[i]; argument.Kind {
		case "LONG":
			t.Numbers = append(t.Numbers, 0)
			err = json.Unmarshal(argument.Value, &t.Numbers[len(t.Numbers)-1])
			continue
		case "TYPE":
			err = json.Unmarshal(argument.Value, &member.TypeSignature)
		case "NAMED_TYPE":
			err = json.Unmarshal(argument.Value, &member)
		}
		t.Members, t.Fields = append(t.Members, member.TypeSignature), append(t.Fields, member.FieldName.Name)
	}
	return err
}
