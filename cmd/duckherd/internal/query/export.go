package query

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/uuid"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/persistence/system"
	"github.com/duckherd/duckherd/protocol/forward"
	"github.com/duckherd/duckherd/protocol/tools"
)

// ExportArguments are those of the tool export.
type ExportArguments struct {
	SQL    string         `json:"sql"`
	Params map[string]any `json:"params,omitempty"`
	Format op.Format      `json:"format"`
}

// Export has the daemon export a query's rows, and replaces the file at path with them.
func Export(
	ctx context.Context, client *forward.Client, arguments ExportArguments, path string,
) (json.RawMessage, error) {
	if err := system.CheckName(filepath.Base(path)); err != nil {
		return nil, fmt.Errorf("%s cannot be written: %w", path, err)
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	// The draft is created first, so that an unwritable folder is found before the query runs.
	draft, err := system.OpenFile(filepath.Join(filepath.Dir(path), ".duckherd-"+uuid.NewString()),
		os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		failure.Op, failure.Path = "write", path
		return nil, failure
	}
	defer func() { _ = errors.Join(draft.Close(), os.Remove(draft.Name())) }() // it is gone once it has been renamed
	answer, err := Execute(ctx, client, tools.Export, arguments)
	if err != nil {
		return nil, err
	}
	var result struct {
		Success bool `json:"success"`
		op.Findings
		Path     string    `json:"path"`
		Format   op.Format `json:"format"`
		RowCount int64     `json:"rowCount"`
		Bytes    int64     `json:"bytes"`
		Warning  string    `json:"warning,omitempty"`
	}
	if err := json.Unmarshal(answer, &result); err != nil {
		return nil, err
	}
	defer os.Remove(result.Path)
	if err := replaceWith(path, result.Path, draft); err != nil {
		return nil, err
	}
	result.Path = path
	return json.Marshal(result)
}

// replaceWith replaces a file whole or not at all, and keeps its permissions.
func replaceWith(path, exported string, draft *os.File) error {
	content, err := system.Open(exported)
	if err != nil {
		return err
	}
	defer content.Close()
	if old, err := os.Stat(path); err == nil {
		if err := draft.Chmod(old.Mode().Perm()); err != nil {
			return err
		}
	}
	if _, err := io.Copy(draft, content); err != nil {
		return err
	}
	if err := draft.Sync(); err != nil {
		return err
	}
	return system.Rename(draft.Name(), path)
}
