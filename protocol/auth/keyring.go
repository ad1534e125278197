package auth

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/duckherd/duckherd/actors/identity"
	"github.com/duckherd/duckherd/persistence/system"
	"github.com/duckherd/duckherd/protocol/tools"
	"github.com/duckherd/duckherd/protocol/wire"
)

// pollEvery is how often the file is checked, and so how soon a revoked token's open requests are stopped.
const pollEvery = 250 * time.Millisecond

// Keyring holds the tokens of a [Store] that are valid for one database. It checks the file on every
// request, so a change takes effect at once.
type Keyring struct {
	Store    Store
	Database string
	// Revoked is called for the user of each token that is removed from the store.
	Revoked func(identity.Principal)
	Log     *slog.Logger

	mu     sync.Mutex
	loaded system.Stamp
	byHash map[string]key
	// unreadable is why the file could not be read. While it is set, no token is accepted.
	unreadable error
}

type key struct {
	Identity
	revoke context.CancelFunc
}

// Follow looks for revoked tokens until stop is closed.
func (k *Keyring) Follow(stop <-chan struct{}) {
	for tick := time.Tick(pollEvery); ; {
		select {
		case <-tick:
			_, _ = k.current()
		case <-stop:
			return
		}
	}
}

// IsEmpty reports whether no token would be accepted.
func (k *Keyring) IsEmpty() bool {
	keys, _ := k.current()
	return len(keys) == 0
}

func (k *Keyring) verify(secret string) (Identity, error) {
	keys, err := k.current()
	if err != nil {
		return Identity{}, fmt.Errorf("%w: the server cannot read its file of tokens, and its log has the cause",
			ErrUnavailable)
	}
	// The look-up need not take constant time: its timing could reveal only hashes, and not tokens.
	switch key, known := keys[hash(secret)]; {
	case !known:
		return Identity{}, fmt.Errorf("%w: it is unknown, revoked, or for another database", ErrInvalid)
	case !key.Expires.IsZero() && !time.Now().Before(key.Expires):
		return Identity{}, expired(key.Expires)
	default:
		return key.Identity, nil
	}
}

// current returns the keys as the file has them now. The map is never changed.
func (k *Keyring) current() (map[string]key, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if now := system.StampOf(string(k.Store)); now != k.loaded || k.unreadable != nil {
		k.loaded = now
		k.load()
	}
	return k.byHash, k.unreadable
}

func (k *Keyring) load() {
	tokens, err := k.Store.read()
	if err != nil && k.unreadable == nil {
		k.Log.Error("no token is accepted until their file can be read", "error", err)
	}
	k.unreadable = err
	if err != nil {
		return
	}
	keys := map[string]key{}
	for _, token := range tokens {
		if token.Name != "" && token.Role.IsValid() && token.holdsFor(k.Database) {
			keys[token.Hash] = k.keyOf(token)
		}
	}
	for hash, old := range k.byHash {
		if _, kept := keys[hash]; !kept {
			k.Log.Info("token revoked", "user", old.Principal.User)
			old.revoke()
			k.Revoked(old.Principal)
		}
	}
	k.byHash = keys
}

func (k *Keyring) keyOf(token storedToken) key {
	key, known := k.byHash[token.Hash]
	if !known {
		key.Unrevoked, key.revoke = context.WithCancel(context.Background())
	}
	key.Principal, key.Expires, key.Claims = identity.Principal{User: token.Name, Role: token.Role}, token.Expires,
		tools.Claims{}
	for name, value := range token.Claims {
		key.Claims[name] = wire.Marshal(value)
	}
	key.Claims["sub"] = wire.Marshal(token.Name)
	return key
}
