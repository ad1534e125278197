package mcp

import (
	"bytes"
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/duckherd/duckherd/protocol/wire"
)

func FuzzAStatelessCallIsRoutedOnlyByWhatItsBodySays(f *testing.F) {
	f.Add([]byte(`{"name":"describe","arguments":{},"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",`+
		`"io.modelcontextprotocol/clientCapabilities":{},"io.modelcontextprotocol/clientInfo":{"name":"a"}}}`),
		"=?base64?ZGVzY3JpYmU=?=")
	f.Fuzz(func(t *testing.T, body []byte, name string) {
		var members map[string]json.RawMessage
		if !utf8.Valid(body) || json.Unmarshal(body, &members) != nil {
			return
		}
		message := wire.Message{ID: "1", Method: "tools/call", Params: bytes.TrimSpace(body)}
		route, err := RouteOf(message, Headers{modernVersion, message.Method, name})
		var read params
		if err != nil || read.read(message.Params) != nil {
			return
		}
		if !route.Stateless || read.Name != decodeHeader(name) || utf8.RuneCountInString(route.Client) > 101 {
			t.Errorf("the header %q routes the tool %q as %+v", name, read.Name, route)
		}
	})
}
