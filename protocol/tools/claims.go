package tools

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/duckherd/duckherd/actors/op"
)

// Claims is what a caller's token says of it, by the name of each claim.
type Claims map[string]json.RawMessage

// Get returns the claim of that name, or else the one that its dots lead to, as
// in realm_access.roles. It is nil if there is none.
func (c Claims) Get(name string) json.RawMessage {
	value, found := c[name]
	for !found && strings.Contains(name, ".") {
		var outer string
		outer, name, _ = strings.Cut(name, ".")
		var inner Claims
		_ = json.Unmarshal(c[outer], &inner) // what is no object has no members
		c = inner
		value, found = c[name]
	}
	if gjson.ParseBytes(value).Type == gjson.Null {
		return nil
	}
	return value
}

// Unverified reports whether the issuer says that it has only the user's word for
// a claim, as it does with email_verified.
func (c Claims) Unverified(name string) bool {
	return strings.Trim(string(c[name+"_verified"]), `"`) == "false"
}

// claimed returns the value that a token gives the parameter, under its rules.
func (p *Param) claimed(claims Claims) (json.RawMessage, error) {
	value := claims.Get(p.Claim)
	switch {
	case value == nil && p.Default == nil:
		return nil, errors.New("is missing")
	case value == nil:
		return p.Default, nil
	case claims.Unverified(p.Claim):
		return nil, errors.New("its issuer has not verified")
	case p.Type == Array && value[0] != '[': // issuers send a list of one as that one
		value = op.Marshal([]json.RawMessage{value})
	}
	return p.Check(value)
}
