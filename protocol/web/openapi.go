package web

import (
	_ "embed"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/duckherd/duckherd/protocol/tools"
	"github.com/duckherd/duckherd/protocol/wire"
)

// components is the part of the document that is the same for every caller.
//
//go:embed openapi_components.json
var components []byte

// dict is a JSON object of the document.
type dict = map[string]any

// describeAPI serves an OpenAPI 3.1 document of the tools that the caller may use.
func (s *Server) describeAPI(w http.ResponseWriter, r *Request) error {
	if err := r.Spend(1); err != nil {
		return err
	}
	options, security, paths := s.Options[r.Identity.Principal.Role], []dict{}, dict{}
	if !s.Auth.Open {
		security = append(security, dict{"bearer": []string{}})
	}
	box, _ := options.Tools.For(r.Identity.Principal, r.Identity.Claims)
	declared := box.Declared()
	for _, tool := range box.List() {
		tag := "built-in"
		if slices.ContainsFunc(declared, func(d *tools.Tool) bool { return d.Name == tool.Name }) {
			tag = "declared"
		}
		paths[restPath+tool.Name] = dict{"post": operationOf(tool, tag)}
	}
	sendJSON(w, http.StatusOK, wire.Marshal(dict{
		"openapi":    "3.1.0",
		"info":       dict{"title": "duckherd", "version": options.Version},
		"servers":    []dict{{"url": s.URL.String()}},
		"security":   security,
		"paths":      paths,
		"components": json.RawMessage(components),
	}))
	return nil
}

func operationOf(tool *tools.Tool, tag string) dict {
	response := func(name string) dict { return dict{"$ref": "#/components/responses/" + name} }
	arguments := tool.InputSchema()
	content := dict{"application/json": dict{"schema": arguments}}
	operation := dict{
		"operationId": tool.Name,
		"tags":        []string{tag},
		"requestBody": dict{"required": len(arguments.Required) > 0, "content": content},
		"responses":   dict{"200": response("Result"), "4XX": response("Refused"), "5XX": response("Stopped")},
	}
	if tool.Description != "" {
		operation["description"] = tool.Description
	}
	return operation
}
