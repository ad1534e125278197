package drive

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync"
)

// Post returns the request that carries one message, with the headers that its protocol version requires.
func Post(ctx context.Context, url, token, session string, line []byte) *http.Request {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(line))
	if err != nil {
		panic(err)
	}
	m := readEnvelope(line)
	for name, value := range map[string]string{
		"Content-Type": "application/json", "Accept": "application/json, text/event-stream", "Mcp-Session-Id": session,
		"Mcp-Protocol-Version": m.Params.Meta.Version, "Mcp-Method": m.Method,
		"Mcp-Name": cmp.Or(m.Params.Name, m.Params.URI, m.Params.TaskID),
	} {
		if value != "" {
			request.Header.Set(name, value)
		}
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	return request
}

type envelope struct {
	ID     json.RawMessage
	Method string
	Params struct {
		Name, URI, TaskID string
		RequestID         json.RawMessage
		Meta              struct {
			Version string `json:"io.modelcontextprotocol/protocolVersion"`
		} `json:"_meta"`
	}
}

func readEnvelope(line []byte) (e envelope) {
	_ = json.Unmarshal(line, &e) // a bad line is sent as it is
	return e
}

// Bridge carries a [Client]'s lines over Streamable HTTP, so that what runs on
// stdio runs there too.
type Bridge struct {
	*Client
	url, token string
	http       *http.Client
	ctx        context.Context
	hangUp     context.CancelFunc
	out        *io.PipeWriter

	mu      sync.Mutex
	session string
	// streams maps each stateless request's id to the function that closes its stream.
	streams map[string]context.CancelFunc
}

// NewBridge returns a client of the MCP endpoint at url.
func NewBridge(url, token string) *Bridge {
	b := &Bridge{url: url, token: token, streams: map[string]context.CancelFunc{}}
	b.http = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}
	b.ctx, b.hangUp = context.WithCancel(context.Background())
	var answers io.Reader
	answers, b.out = io.Pipe()
	b.Client = NewClient(answers, lineSender{b})
	return b
}

// Session is the id that initialize was given.
func (b *Bridge) Session() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.session
}

// End ends the session, if there is one.
func (b *Bridge) End() {
	if session := b.Session(); session != "" {
		request := Post(b.ctx, b.url, b.token, session, nil)
		request.Method = http.MethodDelete
		if response, err := b.http.Do(request); err == nil {
			_ = response.Body.Close()
		}
	}
}

// Leave ends the session and drops every connection. It stops listening first, since a request that the
// session's end overtakes is rightly refused.
func (b *Bridge) Leave() {
	_ = b.out.Close()
	b.End()
	b.Close()
}

// Rest closes the idle connections.
func (b *Bridge) Rest() { b.http.CloseIdleConnections() }

// Close drops every connection without ending the session.
func (b *Bridge) Close() {
	b.hangUp()
	b.http.CloseIdleConnections()
	_ = b.out.Close()
}

type lineSender struct{ *Bridge }

func (s lineSender) Write(lines []byte) (int, error) {
	for line := range bytes.Lines(lines) {
		if len(bytes.TrimSpace(line)) > 0 {
			s.send(bytes.Clone(line))
		}
	}
	return len(lines), nil
}

// send returns once the line is on its way, so that lines leave in order.
func (b *Bridge) send(line []byte) {
	m := readEnvelope(line)
	ctx, closeStream := context.WithCancel(b.ctx)
	b.mu.Lock()
	if stateless := m.Params.Meta.Version != ""; stateless && m.ID != nil {
		b.streams[string(m.ID)] = closeStream
	} else if cancel := b.streams[string(m.Params.RequestID)]; cancel != nil && m.Method == "notifications/cancelled" {
		defer cancel()
	}
	session := b.session
	b.mu.Unlock()

	left := make(chan struct{})
	leave := sync.OnceFunc(func() { close(left) })
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) {
		leave()
	}})
	go func() {
		defer leave()
		defer closeStream()
		b.relay(Post(ctx, b.url, b.token, session, line))
	}()
	<-left
}

func (b *Bridge) relay(request *http.Request) {
	response, err := b.http.Do(request)
	if err != nil {
		if request.Context().Err() == nil {
			b.Close() // the server has gone
		}
		return
	}
	defer response.Body.Close()
	if session := response.Header.Get("Mcp-Session-Id"); session != "" {
		b.mu.Lock()
		b.session = session
		b.mu.Unlock()
		news := Post(b.ctx, b.url, b.token, session, nil)
		news.Method = http.MethodGet
		go b.relay(news)
	}
	for message := range Messages(response) {
		_, _ = b.out.Write(append(message, '\n')) // it fails only after Close
	}
}

// Messages yields the JSON of a response, or that of each event of its stream.
func Messages(response *http.Response) func(yield func([]byte) bool) {
	return func(yield func([]byte) bool) {
		if response.Header.Get("Content-Type") != "text/event-stream" {
			if body, _ := io.ReadAll(response.Body); len(body) > 0 {
				yield(body)
			}
			return
		}
		for events := bufio.NewReader(response.Body); ; {
			line, err := events.ReadBytes('\n')
			if data, isData := bytes.CutPrefix(line, []byte("data: ")); err != nil ||
				(isData && !yield(bytes.TrimSpace(data))) {
				return
			}
		}
	}
}
