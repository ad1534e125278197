package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/daemon"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/render"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/protocol/control"
	"github.com/duckherd/duckherd/protocol/policyfile"
	"github.com/duckherd/duckherd/protocol/tools"
	"github.com/duckherd/duckherd/protocol/toolsfile"
	"github.com/duckherd/duckherd/protocol/wire"
)

func policyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "policy",
		Short: "Draft a policy, or show what it lets somebody see",
		Long:  "A policy chooses the tables, columns and rows that a client may see. Give its file to --policy.",
		Example: `  duckherd policy suggest --db-path shop.duckdb > policy.yaml
  duckherd policy show --db-path shop.duckdb --policy policy.yaml --role reader`,
	}
	cmd.AddCommand(suggestPolicyCommand(), showPolicyCommand())
	return cmd
}

func suggestPolicyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "suggest", Short: "Print a policy that hides the columns that look personal", Args: cobra.NoArgs,
	}
	addJSONFlag(cmd)
	return withSettings(cmd, allSettings, func(cmd *cobra.Command, s *settings.Settings, _ []string) error {
		all, err := reviewPolicy(cmd.Context(), s, control.PolicyRequest{ReviewPolicy: op.ReviewPolicy{Sample: true}})
		if err != nil {
			return err
		}
		if asJSON {
			return show(string(wire.Marshal(policyfile.Suggest(all))) + "\n")
		}
		return show(policyfile.Draft(all))
	})
}

func showPolicyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show [FILE]",
		Short: "Print what a policy lets somebody see",
		Long: `Print the tables, columns and rows that a policy leaves. Without --role or --user
all its rules apply, as they do to a client that is given --policy.`,
		Args: cobra.MaximumNArgs(1),
	}
	addJSONFlag(cmd)
	role := cmd.Flags().String("role", "", "as a caller with this `role`")
	user := cmd.Flags().String("user", "", "as the user of this `name`, whose role is reader unless --role is given")
	given := cmd.Flags().StringToString("claim", nil, "as a caller whose token has this `NAME=VALUE`")
	return withSettings(cmd, allSettings, func(cmd *cobra.Command, s *settings.Settings, args []string) error {
		caller := identity.Principal{User: *user, Role: cmp.Or(identity.Role(*role), identity.Reader)}
		path := append(args, s.Policy)[0]
		if path == "" {
			return usageError("give the file with --policy")
		} else if !caller.Role.IsValid() {
			return usageError("--role must be one of %v, not %q", identity.Roles(), *role)
		}
		rules, problems := policyfile.Load(path)
		if problems != nil {
			return problems
		}
		claims := tools.Claims{}
		if *user != "" {
			claims["sub"] = wire.Marshal(*user)
		}
		for name, value := range *given {
			claims[name] = wire.Marshal(value)
		}
		if *role != "" || *user != "" {
			rules = rules.For(caller)
		}
		review, err := reviewRules(cmd.Context(), s, path, rules.Policy(claims))
		if err != nil {
			return err
		} else if asJSON {
			return show(string(wire.Marshal(review)) + "\n")
		} else if len(rules) == 0 {
			return show("No rule binds this caller, who sees everything.\n")
		}
		return show(render.Lines(policyfile.Describe(review)))
	})
}

// checkPolicy is the command check, for a policy.
func checkPolicy(ctx context.Context, s *settings.Settings, path string) error {
	rules, problems := policyfile.Load(path)
	if problems == nil {
		if _, err := reviewRules(ctx, s, path, rules.Policy(nil)); err != nil && !errors.As(err, &problems) {
			return fmt.Errorf("the rules could not be checked: %w", err)
		}
	}
	return report(path, render.Count(len(rules), "rule")+", no mistakes.", problems, nil)
}

// reviewRules returns what a policy, which may be nil, shows. The error may be [toolsfile.Problems].
func reviewRules(
	ctx context.Context, s *settings.Settings, path string, policy *identity.Policy,
) (op.PolicyReview, error) {
	s.Policy = path
	if err := daemon.CheckPolicy(s); err != nil {
		return op.PolicyReview{}, err
	}
	review, err := reviewPolicy(ctx, s, control.PolicyRequest{Policy: *cmp.Or(policy, &identity.Policy{})})
	var problems toolsfile.Problems
	for _, p := range review.Problems {
		problems = append(problems, toolsfile.Problem{Place: tools.Place{File: path, Line: p.Line}, Message: p.Message})
	}
	if problems != nil {
		return review, problems.Sorted()
	}
	return review, err
}

func reviewPolicy(ctx context.Context, s *settings.Settings, asked control.PolicyRequest) (op.PolicyReview, error) {
	d, err := connectToCheck(ctx, s)
	if err != nil {
		return op.PolicyReview{}, err
	}
	defer d.Close()
	return d.Client.ReviewPolicy(ctx, asked)
}
