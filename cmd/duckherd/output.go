package main

import (
	"bytes"
	"encoding/json"
	"os"

	"github.com/spf13/cobra"

	"github.com/duckherd/duckherd/cmd/duckherd/internal/render"
	"github.com/duckherd/duckherd/protocol/wire"
)

// asJSON is --json. All commands share it, since a process runs only one.
var asJSON bool

func addJSONFlag(cmd *cobra.Command) { cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON") }

// withJSON is [withSettings] for a command that has --json, and whose help shows only the settings that name a daemon.
func withJSON(cmd *cobra.Command, run runFunc) *cobra.Command {
	addJSONFlag(cmd)
	return withSettings(cmd, addressSettings, run)
}

func stdout() render.Screen { return render.ScreenOf(os.Stdout) }

func show(text string) error {
	_, err := os.Stdout.WriteString(text)
	return err
}

// showJSON prints indented JSON on a terminal, and one line otherwise.
func showJSON(v any) error {
	encoded := wire.Marshal(v)
	if stdout().IsTerminal() {
		var indented bytes.Buffer
		_ = json.Indent(&indented, encoded, "", "  ") // it was just encoded
		encoded = indented.Bytes()
	}
	return show(render.JSON(encoded) + "\n")
}

func warn(message string) { render.Warn(message) }

// showEither prints a result as JSON or as it is drawn, unless there is an error in its place.
func showEither[Result any](result Result, draw func(render.Screen, Result) string, err error) error {
	switch {
	case err != nil:
		return err
	case asJSON:
		return showJSON(result)
	}
	return show(draw(stdout(), result))
}

// showText prints a result as JSON, or else the text that says the same.
func showText(result any, text string) error {
	if asJSON {
		return showJSON(result)
	}
	return show(text)
}
