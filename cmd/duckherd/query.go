package main

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/daemon"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/host"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/locate"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/query"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/render"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/protocol/forward"
	"github.com/duckherd/duckherd/protocol/wire"
)

type queryOptions struct {
	format             string
	background, dryRun bool
	key, output        string
	params             []string
}

func queryCommand() *cobra.Command {
	var o queryOptions
	cmd := &cobra.Command{
		Use:   "query [SQL]",
		Short: "Run one call from the shell",
		Long: `Run SQL through the daemon, as an MCP client would. Without an argument the SQL
is read from standard input.

Results have no cap unless --max-rows or --max-chars is given, up to 64 MiB.
Ctrl-C cancels the query and rolls it back.`,
		Example: `  duckherd query "SELECT count(*) FROM 'sales/*.parquet'"
  duckherd query --db-path shop.duckdb --format csv < report.sql > report.csv
  duckherd query --db-path shop.duckdb --param year=2026 --output report.xlsx < report.sql
  duckherd query --db-path shop.duckdb --read-write --background "CALL dbgen(sf=1)"`,
		Args: cobra.MaximumNArgs(1),
	}
	cmd.Flags().StringVar(&o.format, "format", "table", "table, json or csv")
	cmd.Flags().BoolVar(&o.background, "background", false, "start a task, print its id and return")
	dryRun, _ := strconv.ParseBool(os.Getenv("DUCKHERD_DRY_RUN"))
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", dryRun, "run it, show what it would change, and commit nothing")
	cmd.Flags().StringVar(&o.key, "idempotency-key", os.Getenv("DUCKHERD_IDEMPOTENCY_KEY"),
		"commit at most once for this key, however often it is sent")
	params := strings.FieldsFunc(os.Getenv("DUCKHERD_PARAM"), func(r rune) bool { return r == '\n' })
	cmd.Flags().StringArrayVar(&o.params, "param", params, "`NAME=VALUE` for $NAME in the SQL; may be repeated")
	cmd.Flags().StringVar(&o.output, "output", os.Getenv("DUCKHERD_OUTPUT"),
		"replace this `file` with all the rows: .csv, .json, .parquet or .xlsx")
	withSettings(cmd, allSettings, o.run)
	for _, limit := range []string{"max-rows", "max-chars"} {
		cmd.Flag(limit).DefValue = "0"
	}
	return cmd
}

func (o *queryOptions) run(cmd *cobra.Command, s *settings.Settings, args []string) error {
	if !slices.Contains(query.Formats, o.format) {
		return usageError("--format must be table, json or csv, not %q", o.format)
	}
	if o.output != "" && (o.background || o.dryRun || o.key != "") {
		return usageError("--output only reads, and waits for its rows: leave out --background, " +
			"--dry-run and --idempotency-key")
	}
	sql, err := readSQL(args)
	if err != nil {
		return err
	}
	if err := cmp.Or(missingDatabase(s), daemon.CheckPolicy(s)); err != nil {
		return err
	}
	s.DefaultCaps(0, 0)
	result, err := o.call(cmd.Context(), s, sql)
	if err != nil {
		return err
	}
	return query.Printer{Format: o.format, Exported: o.output != "", Background: o.background}.Print(result)
}

// call runs the SQL. It stops its private daemon, if it has one, before anything is printed, so
// that a signal or a closed pipe during the printing cannot prevent the checkpoint.
func (o *queryOptions) call(ctx context.Context, s *settings.Settings, sql string) (result json.RawMessage, _ error) {
	params, err := parseParams(o.params)
	if err != nil {
		return nil, err
	}
	format, err := outputFormat(o.output)
	if o.output != "" && err != nil {
		return nil, err
	}
	ctx, stopListening := host.Interruptible(ctx)
	defer stopListening()
	if o.background && needsPrivate(s) {
		return nil, usageError("--background needs a daemon that outlives this command: give --db-path with a " +
			"file, or --socket")
	}
	err = withClient(ctx, s, "duckherd query", func(client *forward.Client, _ *locate.Member) (err error) {
		if o.output != "" {
			arguments := query.ExportArguments{SQL: sql, Params: params, Format: format}
			result, err = query.Export(ctx, client, arguments, o.output)
		} else {
			result, err = query.Execute(ctx, client, "execute_query",
				query.Arguments{SQL: sql, Params: params, Background: o.background, DryRun: o.dryRun, Key: o.key})
		}
		return err
	})
	return result, err
}

func readSQL(args []string) (string, error) {
	var sql string
	if len(args) == 1 && args[0] != "-" {
		sql = args[0]
	} else {
		if render.ScreenOf(os.Stdin).IsTerminal() {
			warn("type the SQL, and end it with Ctrl-D")
		}
		typed, err := io.ReadAll(io.LimitReader(os.Stdin, wire.MaxRequest+1))
		if err != nil {
			return "", err
		}
		sql = strings.TrimPrefix(string(typed), "\uFEFF")
	}
	if strings.TrimSpace(sql) == "" {
		return "", usageError("there is no SQL: give it as an argument, or on standard input")
	}
	return sql, query.CheckSQL(sql)
}

// outputFormat returns the format that a file's ending asks for.
func outputFormat(path string) (op.Format, error) {
	format := op.Format(strings.ToLower(strings.TrimPrefix(filepath.Ext(path), ".")))
	if !slices.Contains([]op.Format{op.CSV, op.JSON, op.Parquet, op.XLSX}, format) {
		return "", usageError("--output must end in .csv, .json, .parquet or .xlsx, not %q", path)
	}
	return format, nil
}

// parseParams reads each NAME=VALUE. A value is a number, true, false or null
// if it is spelled as in JSON, so 007 is text. Double quotes make any value text.
func parseParams(pairs []string) (map[string]any, error) {
	params := map[string]any{}
	for _, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		name = strings.TrimPrefix(name, "$")
		if _, isRepeated := params[name]; !ok || name == "" || isRepeated {
			return nil, usageError("--param takes NAME=VALUE, once for each name, not %q", pair)
		}
		params[name] = value
		if json.Valid([]byte(value)) && strings.TrimSpace(value) == value {
			params[name] = json.RawMessage(value)
		}
	}
	return params, nil
}
