package trino

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/duckherd/duckherd/actors/op"
)

// The error types that duckherd adds. Trino's own errors keep Trino's names.
const (
	// Unavailable says that the cluster or a part of it is down, starting or out of reach.
	Unavailable = "ClusterUnavailable"
	// Untrusted says that the cluster refuses our credentials, or that we do not trust its certificate.
	Untrusted = "ClusterAuthentication"
)

// maxAnswer bounds one answer of the coordinator. It sends rows about 1 MiB at a time.
const maxAnswer = 256 << 20

// Cluster is a Trino coordinator, as one user. It is safe for concurrent use.
type Cluster struct {
	Address
	credentials Credentials
	http        *http.Client
	notes       notes
	background  sync.WaitGroup
	// silentAt is when the cluster last timed out while an orphaned query was being stopped.
	silentAt atomic.Pointer[time.Time]
	// backstopDenied is set once it is known that the user may not set [backstopProperty].
	backstopDenied atomic.Bool
}

// Open returns the cluster of that name, with the environment's credentials. Running queries are
// recorded in dir. It sends no request.
func Open(name, dir string) (*Cluster, error) {
	address, err := ParseName(name)
	if err != nil {
		return nil, err
	}
	c := &Cluster{Address: address, credentials: Environment(), notes: notes{dir: dir, left: make(chan struct{}, 1)}}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns
	c.http = &http.Client{
		Transport: transport,
		// Redirects are not followed, so that credentials never go to another host.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return c, address.Accepts(c.credentials)
}

// SignIn fails if the credentials or the certificate are refused, since waiting cannot fix that. Any
// other failure is left for each call to report.
func (c *Cluster) SignIn(ctx context.Context) error {
	_, err := c.ask(ctx, http.MethodGet, "/v1/query/no_such_query", nil)
	if queryErr := AsQueryError(err); queryErr != nil && queryErr.Type == Untrusted {
		return queryErr
	}
	return nil
}

// statusError is an HTTP response with an error status.
type statusError struct {
	code int
	text string
	// retryAfter is how long it asks us to wait, if it does.
	retryAfter time.Duration
}

func (e *statusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("%d %s %s", e.code, http.StatusText(e.code), e.text))
}

func statusOf(err error) int {
	if status, ok := errors.AsType[*statusError](err); ok {
		return status.code
	}
	return 0
}

// isForgotten reports whether the coordinator has answered that it has no such query.
func isForgotten(err error) bool {
	return statusOf(err) == http.StatusGone || statusOf(err) == http.StatusNotFound
}

// requestError is a request that got no usable answer.
type requestError struct {
	origin url.URL
	cause  error
}

func (e *requestError) Unwrap() error { return e.cause }
func (e *requestError) Error() string { return e.queryErr().Message }

func (e *requestError) queryErr() *op.QueryError {
	say := func(kind, format string) *op.QueryError {
		return op.Errorf(kind, format, e.origin.Host, e.cause)
	}
	_, unverified := errors.AsType[*tls.CertificateVerificationError](e.cause)
	switch status := statusOf(e.cause); {
	case unverified:
		return say(Untrusted, "The certificate of the Trino cluster at %s is not trusted: %v. "+
			"To trust your own authority, name its PEM file in SSL_CERT_FILE.")
	case errors.Is(e.cause, http.ErrSchemeMismatch):
		return say(Untrusted,
			"The Trino cluster at %s does not speak TLS there: %v. Use trino://, or its port for TLS.")
	case status == http.StatusUnauthorized:
		return say(Untrusted,
			"The Trino cluster at %s refuses the credentials: %v. Check the user, and the password in "+
				PasswordVariable+" or the token in "+TokenVariable+
				". A running daemon keeps its own until duckherd stop.")
	case status == http.StatusForbidden:
		return say("PERMISSION_DENIED",
			"The Trino cluster at %s refuses this user: %v. If it wants TLS, use trinos://.")
	case status == http.StatusBadRequest || status == http.StatusRequestEntityTooLarge ||
		status == http.StatusRequestHeaderFieldsTooLarge:
		return say("BAD_REQUEST", "The Trino cluster at %s refuses the request: %v.")
	case status != 0:
		return say(Unavailable, "The Trino cluster at %s is unavailable: it answers %v. "+
			"It may be starting or have restarted, or that may be no coordinator.")
	}
	return say(Unavailable, "The Trino cluster at %s cannot be reached: %v. Check that it is up, and the host, "+
		"port and scheme of --db-path.")
}

// AsQueryError converts one of this package's errors to the form that a client sees. It returns nil for any other.
func AsQueryError(err error) *op.QueryError {
	if failed, ok := errors.AsType[*requestError](err); ok {
		return failed.queryErr()
	}
	if failed, ok := errors.AsType[*failure](err); ok {
		return failed.queryErr()
	}
	queryErr, _ := errors.AsType[*op.QueryError](err)
	return queryErr
}

// ask sends a request without a body.
func (c *Cluster) ask(ctx context.Context, method, uri string, answer any) (http.Header, error) {
	return c.send(ctx, method, uri, http.Header{}, "", answer)
}

// send makes one request, and decodes the response into answer unless that is nil. Only the URI's path
// and query are used, so a response cannot send our credentials to another host.
func (c *Cluster) send(
	ctx context.Context, method, uri string, header http.Header, body string, answer any,
) (_ http.Header, err error) {
	defer func() {
		if wrapped, ok := errors.AsType[*url.Error](err); ok {
			err = wrapped.Err // drop the URL, which would give access to the query's rows
		}
		if err != nil {
			err = &requestError{c.origin, err}
		}
	}()
	target, err := url.Parse(uri)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, method, c.origin.String()+target.RequestURI(),
		strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = header
	c.identify(request)
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxAnswer))
	switch {
	case response.StatusCode >= http.StatusMultipleChoices:
		return nil, &statusError{response.StatusCode, c.excerpt(response.Header, content), retryAfterOf(response)}
	case err != nil || answer == nil:
		return response.Header, err
	case json.Unmarshal(content, answer) != nil:
		return nil, errNotTrino
	}
	return response.Header, nil
}

var errNotTrino = errors.New("what answers there does not speak Trino's protocol")

func (c *Cluster) identify(request *http.Request) {
	request.Header.Set("X-Trino-Source", "duckherd")
	if c.credentials.Token == "" || c.user != "" { // otherwise the token says who we are
		request.Header.Set("X-Trino-User", cmp.Or(c.user, "duckherd"))
	}
	if c.credentials.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.credentials.Token)
	} else if c.credentials.Password != "" {
		request.SetBasicAuth(c.user, c.credentials.Password)
	}
}

// excerpt returns the first line of a plain-text error response. It returns "" if we sent credentials,
// since a proxy may echo them in any encoding.
func (c *Cluster) excerpt(header http.Header, content []byte) string {
	line, _, _ := strings.Cut(string(content), "\n")
	if line == "" || c.credentials != (Credentials{}) || !strings.HasPrefix(header.Get("Content-Type"), "text/plain") {
		return ""
	}
	return fmt.Sprintf("(%.200s)", line)
}
