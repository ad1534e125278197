package op

import (
	"bytes"
	"encoding/json"
)

// Marshal encodes a result, or a part of one, and leaves <, > and & as they are. The value must be
// of our own making, with any raw JSON in it valid, so that encoding it cannot fail.
func Marshal(v any) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v)
	return bytes.TrimSpace(out.Bytes())
}
