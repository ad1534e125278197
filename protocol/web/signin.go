package web

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/duckherd/duckherd/protocol/auth"
	"github.com/duckherd/duckherd/protocol/wire"
)

const (
	// metadataPath is where RFC 9728 has a client find out who issues tokens.
	metadataPath = "/.well-known/oauth-protected-resource"
	// issuerMetadataPath is where RFC 8414 has it find out how to sign in there.
	issuerMetadataPath = "/.well-known/oauth-authorization-server"
)

// Resource is the name by which an identity provider knows a server at base.
func Resource(base fmt.Stringer) string { return base.String() + mcpPath }

// addSignIn adds the routes that tell a client how to get a token.
func (s *Server) addSignIn() {
	if s.Auth.Issuer == nil {
		s.mux.HandleFunc("POST /register", explainOwnTokens)
		s.mux.HandleFunc("GET /authorize", explainOwnTokens)
		return
	}
	issuer, resource, path := s.Auth.Issuer.URL, Resource(s.URL), metadataPath+s.URL.Path+mcpPath
	if s.Auth.Issuer.HidesPKCE() {
		issuer = s.URL.String()
		s.mux.HandleFunc("GET "+issuerMetadataPath+s.URL.Path, s.completedIssuerMetadata)
	}
	s.mux.Handle("GET "+metadataPath, s.metadata(resource, issuer))
	s.mux.Handle("GET "+path, s.metadata(resource, issuer))
	// A client may insist that the resource is spelt exactly as the URL that it was given.
	s.mux.Handle("GET "+path+"/{$}", s.metadata(resource+"/", issuer))
}

func (s *Server) metadata(resource, issuer string) http.Handler {
	document := wire.Marshal(struct {
		Resource string   `json:"resource"`
		Name     string   `json:"resource_name"`
		Issuers  []string `json:"authorization_servers"`
		Scopes   []string `json:"scopes_supported,omitempty"`
		Methods  []string `json:"bearer_methods_supported"`
	}{resource, "duckherd", []string{issuer}, s.Auth.Issuer.Scopes, []string{"header"}})
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { sendJSON(w, http.StatusOK, document) })
}

// completedIssuerMetadata serves the provider's metadata under this server's name, with PKCE added. The
// endpoints stay the provider's, so no password or code passes through this server.
func (s *Server) completedIssuerMetadata(w http.ResponseWriter, r *http.Request) {
	metadata, err := s.Auth.Issuer.Metadata()
	if err != nil {
		refuse(w, r, err)
		return
	}
	metadata["issuer"] = wire.Marshal(s.URL.String())
	metadata["code_challenge_methods_supported"] = wire.Marshal([]string{"S256"})
	sendJSON(w, http.StatusOK, wire.Marshal(metadata))
}

// explainOwnTokens answers a client that tries to sign in although there is no provider. After a 401, MCP's
// SDKs try these routes, and show their user this answer and not the first.
func explainOwnTokens(w http.ResponseWriter, _ *http.Request) {
	sendJSON(w, http.StatusBadRequest, wire.Marshal(map[string]string{
		"error": "invalid_request",
		"error_description": "the token is missing, expired, revoked or of too weak a role, and this server has " +
			"no sign-in. Get a token from duckherd token create, and send it in the header Authorization: Bearer",
	}))
}

// challenge returns the WWW-Authenticate header for a refusal that another token could avoid, or "".
func (s *Server) challenge(err error) string {
	challenge := `Bearer realm="duckherd"`
	if issuer := s.Auth.Issuer; issuer != nil {
		challenge = fmt.Sprintf(`Bearer resource_metadata="%s://%s%s"`, s.URL.Scheme, s.URL.Host,
			metadataPath+s.URL.EscapedPath()+mcpPath)
		if len(issuer.Scopes) > 0 {
			challenge += fmt.Sprintf(`, scope="%s"`, strings.Join(issuer.Scopes, " "))
		}
	}
	switch {
	case errors.Is(err, auth.ErrMissing):
		return challenge
	case errors.Is(err, auth.ErrInvalid):
		return challenge + `, error="invalid_token"`
	case statusOf(err) == http.StatusForbidden:
		return challenge + `, error="insufficient_scope"`
	}
	return ""
}
