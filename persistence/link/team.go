package link

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"strings"
)

const usersScratchPrefix = "herd_scratch_"

// Team is what an engine needs to keep apart the users of a network.
type Team struct {
	// Secret makes the names of the users' scratch databases unguessable. It is
	// the same for every engine of a daemon.
	Secret string
	// Private has the files and folders that SQL cannot read, even inside AllowDirs.
	Private []string
}

// Scratch returns the name of the scratch database of a user's account.
func (t *Team) Scratch(account string) string {
	mac := hmac.New(sha256.New, []byte(t.Secret))
	mac.Write([]byte(account))
	return fmt.Sprintf("%s%.16x", usersScratchPrefix, mac.Sum(nil))
}

// IsUsersScratch reports whether a database has such a name.
func IsUsersScratch(database string) bool {
	return strings.HasPrefix(database, usersScratchPrefix) && len(database) == len(usersScratchPrefix)+32
}
