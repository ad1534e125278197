package main

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/redact"
	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/locate"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/render"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/protocol/auth"
)

func tokenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "token",
		Short: "Make, list and revoke the tokens of serve --listen",
		Long: `Manage the tokens with which users call over HTTP. A change holds at once, and
needs no running daemon.

A token holds for every database of the state folder, or with --db-path or
--socket for that one alone.`,
		Example: `  duckherd token create ana --role writer --expires 90d
  duckherd token list
  duckherd token revoke ana`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(createTokenCommand(), listTokensCommand(), revokeTokenCommand())
	return cmd
}

// withTokens gives a command the file of tokens, and the database that it names, which is empty for all.
func withTokens(cmd *cobra.Command, run func(store auth.Store, database string, args []string) error) *cobra.Command {
	return withJSON(cmd, func(cmd *cobra.Command, s *settings.Settings, args []string) error {
		var database string
		if s.Gave("db-path") {
			database = redact.Text(s.Database)
		} else if s.Socket != "" {
			d, err := locate.Pick(cmd.Context(), s)
			if err != nil {
				return err
			}
			database = d.Database
		}
		if err := locate.CreateStateDir(s.StateDir); err != nil {
			return err
		}
		return run(s.Tokens(), database, args)
	})
}

func createTokenCommand() *cobra.Command {
	var (
		role, expires string
		claims        []string
	)
	cmd := &cobra.Command{
		Use:   "create NAME --role ROLE",
		Short: "Make a token, and print it once",
		Long:  "Make a token for the user NAME, and print it. Only its hash is stored, so it cannot be shown again.",
		Example: `  duckherd token create ana --role writer
  duckherd token create bot --role tools --expires 30d --claim email=bot@example.com`,
		Args: cobra.ExactArgs(1),
	}
	cmd.Flags().StringVar(&role, "role", "", "reader, writer, admin, or tools for declared tools only")
	cmd.Flags().StringVar(&expires, "expires", "", "a `duration` such as 90d, or a date (default: never)")
	cmd.Flags().StringArrayVar(&claims, "claim", nil,
		"a `name=value` for the claim parameters of declared tools; repeatable")
	return withTokens(cmd, func(store auth.Store, database string, args []string) (err error) {
		token := auth.Token{
			Name: args[0], Role: identity.Role(strings.ToLower(role)), Database: database,
			Created: time.Now().UTC(),
		}
		if !token.Role.IsValid() {
			return usageError("--role must be reader, writer, admin or tools, not %q", role)
		}
		if token.Expires, err = readExpiry(expires, token.Created); err != nil {
			return err
		}
		if token.Claims, err = readClaims(claims); err != nil {
			return err
		}
		secret, err := store.Create(token)
		if err != nil {
			return err
		}
		return showText(struct {
			auth.Token
			Secret string `json:"token"`
		}{token, secret}, secret+"\n")
	})
}

func readExpiry(text string, now time.Time) (time.Time, error) {
	if text == "" || text == "never" {
		return time.Time{}, nil
	}
	if lasts, err := task.ParseDuration(text); err == nil && lasts > 0 {
		return now.Add(lasts), nil
	}
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if at, err := time.ParseInLocation(layout, text, time.Local); err == nil && at.After(now) {
			return at.UTC(), nil
		}
	}
	return time.Time{},
		usageError("--expires must be a duration such as 12h or 90d, or a date to come such as %s, not %q",
			now.AddDate(1, 0, 0).Format(time.DateOnly), text)
}

func readClaims(pairs []string) (map[string]string, error) {
	claims := map[string]string{}
	for _, pair := range pairs {
		name, value, found := strings.Cut(pair, "=")
		if !found || name == "" || name == "sub" {
			return nil, usageError("--claim must be name=value, and not sub, which is the token's name; it is %q", pair)
		}
		claims[name] = value
	}
	return claims, nil
}

func listTokensCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "list", Short: "List the tokens, without their secrets", Example: "  duckherd token list",
		Args: cobra.NoArgs,
	}
	return withTokens(cmd, func(store auth.Store, database string, _ []string) error {
		tokens, err := store.List(database)
		return showEither(tokens, render.Screen.Tokens, err)
	})
}

func revokeTokenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "revoke NAME", Short: "Revoke a token, and cancel its calls and tasks",
		Example: "  duckherd token revoke ana", Args: cobra.ExactArgs(1),
	}
	return withTokens(cmd, func(store auth.Store, database string, args []string) error {
		revoked, err := store.Revoke(args[0], database)
		if err != nil {
			return err
		}
		return showText(revoked, "Revoked "+render.Count(len(revoked), "token")+" of "+render.Clean(args[0])+".\n")
	})
}
