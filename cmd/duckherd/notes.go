package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/locate"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/render"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/persistence/disk"
	"github.com/duckherd/duckherd/persistence/notes"
)

func notesCommand() *cobra.Command {
	cmd := withNotes(&cobra.Command{
		Use:   "notes",
		Short: "List, add, confirm and remove what is known about the data",
		Long: `List a database's notes. Agents leave them with the tool note, and get them when
they touch a note's subject. Only a person confirms one.

A stale note is one whose subject or SQL no longer binds.`,
		Example: `  duckherd notes --db-path shop.duckdb
  duckherd notes add "X means cancelled." --about orders.status
  duckherd notes confirm 3f2a
  duckherd notes import target/manifest.json`,
		Args: cobra.NoArgs,
	}, (*notesScope).list)
	cmd.AddCommand(
		withNotes(&cobra.Command{
			Use: "list", Short: "List the notes, as duckherd notes does", Args: cobra.NoArgs,
		}, (*notesScope).list),
		addNoteCommand(),
		withNotes(&cobra.Command{
			Use: "confirm ID...", Short: "Vouch for notes, and remove those that they replace",
			Args: cobra.MinimumNArgs(1),
		}, (*notesScope).confirm),
		withNotes(&cobra.Command{
			Use: "remove ID...", Short: "Remove notes", Args: cobra.MinimumNArgs(1),
		}, (*notesScope).remove),
		withNotes(&cobra.Command{
			Use: "import FILE", Short: "Make notes of the descriptions in dbt's manifest.json",
			Args: cobra.ExactArgs(1),
		}, (*notesScope).importManifest),
	)
	return cmd
}

// notesScope is what each notes command is given.
type notesScope struct {
	settings *settings.Settings
	folder   notes.Folder
	// running is the database's daemon, or nil if it has none.
	running *locate.Daemon
}

func withNotes(cmd *cobra.Command, run func(*notesScope, context.Context, []string) error) *cobra.Command {
	var scope notesScope
	withJSON(cmd, func(cmd *cobra.Command, s *settings.Settings, args []string) error {
		ctx, cancel := context.WithTimeout(cmd.Context(), answerWait)
		defer cancel()
		if err := scope.locate(ctx, s); err != nil {
			return err
		}
		return run(&scope, ctx, args)
	})
	cmd.Flags().Lookup("notes").Hidden = false
	return cmd
}

// locate finds the folder: that of --notes, or else the one that the running daemon uses, or else the default.
func (n *notesScope) locate(ctx context.Context, s *settings.Settings) error {
	s.ReadWrite, s.Tools = false, ""
	n.settings, n.folder = s, locate.NotesOf(s)
	d, err := pickOrReplace(ctx, s)
	switch {
	case err == nil:
		n.running, n.folder = &d, notes.Folder(cmp.Or(s.Notes, d.NotesDir))
		return nil
	case !errors.Is(err, locate.ErrNoDaemon) || s.Socket != "":
		return err
	}
	if _, err := os.Stat(string(n.folder)); err != nil { // or a mistyped path would get notes that nobody finds
		return missingDatabase(s)
	}
	return nil
}

// connect returns the database's daemon, which is a private one if none is running.
func (n *notesScope) connect(ctx context.Context) (locate.Daemon, error) {
	if n.running != nil {
		return *n.running, nil
	}
	if err := missingDatabase(n.settings); err != nil {
		return locate.Daemon{}, err
	}
	return startAndPick(ctx, n.settings)
}

// check has the database say which notes are stale.
func (n *notesScope) check(ctx context.Context) (op.NoteList, error) {
	d, err := n.connect(ctx)
	if err != nil {
		return op.NoteList{}, err
	}
	defer d.Close()
	return d.Client.ListNotes(ctx, string(n.folder), n.settings.Dir)
}

func (n *notesScope) list(ctx context.Context, _ []string) error {
	// The files alone serve where there is nothing to check, or nothing to check against.
	contents := n.folder.Read(nil)
	list := op.NoteList{Folder: string(n.folder), Notes: []op.Note{}, Problems: contents.Problems}
	for _, note := range contents.Notes {
		shown := note.Shown()
		shown.Created, shown.Unchecked = note.Created, true
		list.Notes = append(list.Notes, shown)
	}
	if len(list.Notes) > 0 {
		if checked, err := n.check(ctx); err != nil {
			warn("it is not known which notes are stale: " + err.Error())
		} else {
			list = checked
		}
	}
	if asJSON {
		return showJSON(list)
	}
	for _, problem := range list.Problems {
		defer warn(string(n.folder) + ": " + problem)
	}
	if len(list.Notes) == 0 {
		return show("No notes in " + render.Clean(list.Folder) + ".\n")
	}
	return show(stdout().Notes(list.Notes))
}

func addNoteCommand() *cobra.Command {
	var note op.AddNote
	cmd := &cobra.Command{Use: "add TEXT", Short: "Add a note, which is confirmed", Args: cobra.ExactArgs(1)}
	flags := cmd.Flags()
	flags.StringVar(&note.About, "about", "", "its `subject`: a table, table.column or file (default: the database)")
	flags.StringVar(&note.SQL, "sql", "", "a `query` that answers it")
	flags.StringVar(&note.Replaces, "replaces", "", "the `id` of a note to remove")
	return withNotes(cmd, func(n *notesScope, ctx context.Context, args []string) error {
		note.Text, note.Person = args[0], locate.PersonsName()
		// JSON would mend what is not UTF-8 on its way to the daemon, and so save other words.
		if err := (&notes.Note{Text: note.Text, About: note.About, SQL: note.SQL}).Check(); err != nil {
			return err
		}
		d, err := n.connect(ctx)
		if err != nil {
			return err
		}
		defer d.Close()
		added, err := d.Client.AddNote(ctx, string(n.folder), n.settings.Dir, note)
		if err != nil {
			return err
		}
		return showText(added, "Added the note "+render.Clean(added.ID)+".\n")
	})
}

func (n *notesScope) confirm(_ context.Context, ids []string) error {
	confirmed, removed, err := n.folder.Confirm(ids...)
	if err != nil {
		return err
	}
	var shown []op.Note
	for _, note := range confirmed {
		shown = append(shown, note.Shown())
	}
	return showText(struct {
		Notes   []op.Note `json:"notes"`
		Removed []string  `json:"removed,omitempty"`
	}{shown, removed}, stdout().Notes(shown)+removal(removed))
}

func (n *notesScope) remove(_ context.Context, ids []string) error {
	removed, err := n.folder.Remove(ids...)
	if err != nil {
		return err
	}
	return showText(map[string][]string{"removed": removed}, removal(removed))
}

func removal(ids []string) string {
	if len(ids) == 0 {
		return ""
	}
	return "Removed " + render.Clean(strings.Join(ids, ", ")) + ".\n"
}

func (n *notesScope) importManifest(ctx context.Context, args []string) error {
	manifest, err := disk.ReadWithin(args[0], notes.MaxManifestBytes)
	if err != nil {
		return fmt.Errorf("%s: %w", args[0], err)
	}
	found, skipped, err := notes.FromDBT(manifest)
	if err != nil {
		return fmt.Errorf("%s: %w", args[0], err)
	}
	done, err := n.folder.Import(found)
	if err != nil {
		return err
	}
	stale := n.staleAmong(ctx, found)
	if asJSON {
		return showJSON(struct {
			notes.Imported
			Skipped []string `json:"skipped,omitempty"`
			Stale   []string `json:"stale,omitempty"`
		}{done, skipped, stale})
	}
	if stale != nil {
		warn(fmt.Sprintf("this database lacks the subject of %s, such as %s. No agent gets those until it has them",
			render.Count(len(stale), "note"), stale[0]))
	}
	for _, sentence := range skipped {
		warn(sentence)
	}
	return show(fmt.Sprintf("Added %s, updated %d, and left %d as they were.\n",
		render.Count(done.Added, "note"), done.Updated, done.Unchanged))
}

// staleAmong returns the subjects of some notes that do not bind, or none if the database cannot be asked.
func (n *notesScope) staleAmong(ctx context.Context, among []notes.Note) (subjects []string) {
	ids := map[string]bool{}
	for _, note := range among {
		ids[note.ID] = true
	}
	list, _ := n.check(ctx)
	for _, note := range list.Notes {
		if note.Stale && ids[note.ID] {
			subjects = append(subjects, note.About)
		}
	}
	return subjects
}
