package main

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/duckherd/duckherd/protocol/wire"
)

func isUsageError(err error) bool {
	failure, ok := errors.AsType[exit](err)
	return ok && failure.code == exitUsage
}

func TestAParameterIsTextUnlessItIsSpelledAsJSON(t *testing.T) {
	for pair, want := range map[string]string{
		"n=7": `{"n":7}`, "$n=true": `{"n":true}`, "n=007": `{"n":"007"}`, `n="7"`: `{"n":"7"}`, "n= 7": `{"n":" 7"}`,
		"n=": `{"n":""}`, "n=a=b": `{"n":"a=b"}`, "n=12345678901234567890": `{"n":12345678901234567890}`,
	} {
		params, err := parseParams([]string{pair})
		if got := string(wire.Marshal(params)); err != nil || got != want {
			t.Errorf("%s gave %s and %v, want %s", pair, got, err, want)
		}
	}
	for _, pairs := range [][]string{{"n"}, {"=7"}, {"n=1", "$n=2"}} {
		if _, err := parseParams(pairs); !isUsageError(err) {
			t.Errorf("%q gave %v", pairs, err)
		}
	}
}

func TestSQLThatOpensWithACommentIsNoFlag(t *testing.T) {
	got := shieldComments([]string{"--format", "--init-sql=SELECT 1", "--", "-- why\nSELECT 1"})
	if want := []string{"--format", "--init-sql=SELECT 1", "--", " -- why\nSELECT 1"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestATokenExpiresOnlyInTheFuture(t *testing.T) {
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string]time.Time{
		"": {}, "never": {}, "90d": now.AddDate(0, 0, 90), "2026-03-02T12:00:00Z": now.AddDate(0, 0, 1),
	} {
		if got, err := readExpiry(text, now); err != nil || !got.Equal(want) {
			t.Errorf("%q gave %v and %v, want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"0", "-1h", "2020-01-01", "soon"} {
		if _, err := readExpiry(text, now); !isUsageError(err) {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func TestAClaimCannotRenameItsUser(t *testing.T) {
	if claims, err := readClaims([]string{"dn=cn=ana"}); err != nil || claims["dn"] != "cn=ana" {
		t.Errorf("got %v and %v", claims, err)
	}
	for _, pair := range []string{"sub=root", "=x", "region"} {
		if _, err := readClaims([]string{pair}); !isUsageError(err) {
			t.Errorf("%q gave %v", pair, err)
		}
	}
}

func TestTheExamplesInTheHelpUseFlagsThatExist(t *testing.T) {
	root := rootCommand(nil)
	for commands := root.Commands(); len(commands) > 0; commands = slices.Concat(commands[1:], commands[0].Commands()) {
		for line := range strings.Lines(commands[0].Example) {
			line, _, _ = strings.Cut(line, " -- ") // what follows is another program's
			words := strings.Fields(line)
			cmd, _, err := root.Find(words[slices.Index(words, "duckherd")+1:])
			if err != nil {
				t.Fatalf("%s: %v", line, err)
			}
			for _, word := range words {
				flag, _, _ := strings.Cut(word, "=")
				if name, isFlag := strings.CutPrefix(flag, "--"); isFlag && cmd.Flag(name) == nil {
					t.Errorf("%s has no flag %s, which its help shows: %s", cmd.CommandPath(), word, line)
				}
			}
		}
	}
}
