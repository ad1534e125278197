package tools

import (
	"regexp"
	"strings"
	"testing"

	"github.com/duckherd/duckherd/actors/op"
)

func TestOnlyAPatternThatJavaScriptReadsAlikeIsPublished(t *testing.T) {
	for pattern, portable := range map[string]bool{
		`^[A-Z]{2}-\d+$`: true, `^(?:a|b)+?\.csv$`: true, `[\w.-]+@[^\s@]{1,9}`: true, `\bé\x41[a\-z]`: true,
		`(?i)x`: false, `\Ax\z`: false, `[[:alpha:]]`: false, `(?P<n>a)`: false, `\pL`: false, `\Qa.b\E`: false,
		`a\-b`: false, `\_`: false, `a{`: false, `[]a]`: false, `[\w-.]`: false, `^*`: false, `\x{41}`: false,
	} {
		s := (&Param{Type: "string", Pattern: regexp.MustCompile(pattern)}).schema()
		if (s.Pattern == pattern) != portable || strings.Contains(s.Description, pattern) == portable {
			t.Errorf("%s is published as %s", pattern, op.Marshal(s))
		}
	}
}
