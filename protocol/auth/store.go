package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/persistence/disk"
	"github.com/duckherd/duckherd/persistence/system"
)

const (
	// tokenPrefix lets people and secret scanners tell what a token is.
	tokenPrefix = "duckherd_"
	storeFormat = 1
	maxName     = 100
)

// Token describes one of the daemon's own tokens.
type Token struct {
	// Name is the user. A new token of the same name owns all that the old one made.
	Name string        `json:"name"`
	Role identity.Role `json:"role"`
	// Database is the only database for which the token is valid, or empty for all.
	Database string            `json:"database,omitempty"`
	Claims   map[string]string `json:"claims,omitempty"`
	Created  time.Time         `json:"created_at"`
	Expires  time.Time         `json:"expires_at,omitzero"`
}

// holdsFor reports whether the token is valid for a database. An empty name matches any.
func (t Token) holdsFor(database string) bool {
	return t.Database == "" || database == "" || t.Database == database
}

// Expired reports whether the token's time is over.
func (t Token) Expired() bool { return !t.Expires.IsZero() && !time.Now().Before(t.Expires) }

// storedToken has the SHA-256 of the token. That has 128 random bits, so no
// slower hash is needed.
type storedToken struct {
	Token
	Hash string `json:"sha256"`
}

type storeFile struct {
	Format int           `json:"format"`
	Tokens []storedToken `json:"tokens"`
}

func hash(secret string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(secret))) }

// Store is the path of the file of tokens. Any number of processes may use it.
type Store string

// Create stores a new token, and returns the secret, which it does not keep.
func (s Store) Create(token Token) (secret string, err error) {
	isForbidden := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-+@", r)
	}
	if token.Name == "" || len(token.Name) > maxName || strings.ContainsFunc(token.Name, isForbidden) {
		return "", fmt.Errorf("the name %.120q must be 1 to %d letters, digits or . _ - + @", token.Name, maxName)
	}
	secret = tokenPrefix + rand.Text()
	return secret, s.update(func(tokens []storedToken) ([]storedToken, error) {
		sameName := func(t storedToken) bool { return t.Name == token.Name && t.holdsFor(token.Database) }
		if slices.ContainsFunc(tokens, func(t storedToken) bool { return sameName(t) && !t.Expired() }) {
			return nil,
				fmt.Errorf("there is already a token named %s. To replace it, first run: duckherd token revoke %[1]s",
					token.Name)
		}
		return append(slices.DeleteFunc(tokens, sameName), storedToken{token, hash(secret)}), nil
	})
}

// Revoke removes the tokens of that name that hold for the database, or for any
// if that is empty, and returns them.
func (s Store) Revoke(name, database string) (revoked []Token, err error) {
	err = s.update(func(tokens []storedToken) (kept []storedToken, _ error) {
		for _, t := range tokens {
			if t.Name == name && t.holdsFor(database) {
				revoked = append(revoked, t.Token)
			} else {
				kept = append(kept, t)
			}
		}
		if revoked == nil {
			return nil, fmt.Errorf("there is no token named %.120q. duckherd token list shows those there are", name)
		}
		return kept, nil
	})
	return revoked, err
}

// List returns the tokens that hold for the database, or all if that is empty.
func (s Store) List(database string) ([]Token, error) {
	stored, err := s.read()
	tokens := []Token{}
	for _, t := range stored {
		if t.holdsFor(database) {
			tokens = append(tokens, t.Token)
		}
	}
	return tokens, err
}

func (s Store) read() ([]storedToken, error) {
	content, err := system.ReadFile(string(s))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var file storeFile
	if err := json.Unmarshal(content, &file); err != nil {
		return nil, fmt.Errorf("%s is damaged (%w): restore it, or remove it and create the tokens again", s, err)
	}
	if file.Format != storeFormat {
		return nil, fmt.Errorf("%s has format %d, and this version reads only format %d", s, file.Format, storeFormat)
	}
	return file.Tokens, nil
}

func (s Store) update(change func([]storedToken) ([]storedToken, error)) error {
	lock, err := system.LockPath(context.Background(), string(s)+".lock")
	if err != nil {
		return err
	}
	defer lock.Close()
	tokens, err := s.read()
	if err != nil {
		return err
	}
	if tokens, err = change(tokens); err != nil {
		return err
	}
	content, _ := json.MarshalIndent(storeFile{storeFormat, tokens}, "", "  ") // plain data
	// This is atomic and durable, so that no crash brings a revoked token back.
	return disk.Replace(string(s), append(content, '\n'))
}
