package telemetry

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/duckherd/duckherd/persistence/system"
)

// protocol is one of OTLP's.
type protocol string

const (
	httpProtobuf protocol = "http/protobuf"
	httpJSON     protocol = "http/json"
	grpc         protocol = "grpc"
)

// collector is where spans go, and how.
type collector struct {
	url      *url.URL
	protocol protocol
	header   http.Header
	gzip     bool
	timeout  time.Duration
	client   *http.Client
}

// environment is the variables of an OTLP exporter.
type environment func(name string) string

// get returns the variable for traces, or else the one for all signals.
func (env environment) get(name string) string {
	return cmp.Or(env("OTEL_EXPORTER_OTLP_TRACES_"+name), env("OTEL_EXPORTER_OTLP_"+name))
}

// collectorFrom returns the collector that the environment names. It returns nil if traces are off.
func collectorFrom(env environment) (_ *collector, err error) {
	exporters := strings.Split(strings.ToLower(strings.ReplaceAll(env("OTEL_TRACES_EXPORTER"), " ", "")), ",")
	switch {
	case isTrue(env("OTEL_SDK_DISABLED")), exporters[0] == "none", exporters[0] == "" && env.get("ENDPOINT") == "":
		return nil, nil
	case exporters[0] != "" && !slices.Contains(exporters, "otlp"):
		return nil, fmt.Errorf("OTEL_TRACES_EXPORTER is %q, and only otlp is built in", exporters[0])
	}
	c := &collector{
		protocol: cmp.Or(protocol(strings.ToLower(env.get("PROTOCOL"))), httpProtobuf),
		gzip:     strings.EqualFold(env.get("COMPRESSION"), "gzip"),
	}
	if !slices.Contains([]protocol{httpProtobuf, httpJSON, grpc}, c.protocol) {
		return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL is %q, and must be %s, %s or %s",
			c.protocol, httpProtobuf, httpJSON, grpc)
	}
	ms, _ := strconv.Atoi(env.get("TIMEOUT")) // the standard says to ignore a bad value
	c.timeout = cmp.Or(time.Duration(max(ms, 0))*time.Millisecond, 10*time.Second)
	if c.url, err = env.endpoint(c.protocol); err != nil {
		return nil, err
	}
	if c.header, err = env.headers(); err != nil {
		return nil, err
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: time.Minute}
	if transport.TLSClientConfig, err = env.certificates(); err != nil {
		return nil, err
	}
	if c.protocol == grpc {
		transport.Protocols = new(http.Protocols)
		transport.Protocols.SetHTTP2(true)
		transport.Protocols.SetUnencryptedHTTP2(true)
	}
	// A redirect would take the headers, which hold credentials, to another server.
	c.client = &http.Client{
		Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error {
			return http.ErrUseLastResponse
		},
	}
	return c, nil
}

func (env environment) endpoint(p protocol) (*url.URL, error) {
	given := env.get("ENDPOINT")
	switch {
	case given == "" && p == grpc:
		given = "http://localhost:4317"
	case given == "":
		given = "http://localhost:4318"
	case p != grpc || strings.Contains(given, "://"):
	case isTrue(env.get("INSECURE")):
		given = "http://" + given
	default:
		given = "https://" + given
	}
	endpoint, err := url.Parse(given)
	switch {
	case err != nil || endpoint.Host == "" || (endpoint.Scheme != "http" && endpoint.Scheme != "https"):
		return nil, errors.New("OTEL_EXPORTER_OTLP_ENDPOINT must be a URL such as http://localhost:4318")
	case p == grpc:
		endpoint.Path = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
	case env("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") == "":
		endpoint.Path = strings.TrimSuffix(endpoint.Path, "/") + "/v1/traces"
	}
	return endpoint, nil
}

// headers parses the headers. Its error quotes none of them, as they hold credentials.
func (env environment) headers() (http.Header, error) {
	header := http.Header{}
	for pair := range strings.SplitSeq(env.get("HEADERS"), ",") {
		name, escaped, ok := strings.Cut(pair, "=")
		value, err := url.PathUnescape(strings.TrimSpace(escaped))
		if ok && err == nil {
			header.Add(strings.TrimSpace(name), value)
		} else if strings.TrimSpace(pair) != "" {
			return nil,
				errors.New("OTEL_EXPORTER_OTLP_HEADERS must be like name=value,other=value, with each % escaped")
		}
	}
	return header, nil
}

func (env environment) certificates() (*tls.Config, error) {
	config := new(tls.Config)
	if path := env.get("CERTIFICATE"); path != "" {
		pem, _ := system.ReadFile(path) // an unreadable file fails the check below
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_CERTIFICATE: no certificate can be read from %s", path)
		}
	}
	if path := env.get("CLIENT_CERTIFICATE"); path != "" {
		own, err := tls.LoadX509KeyPair(path, env.get("CLIENT_KEY"))
		if err != nil {
			return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE and _CLIENT_KEY: %w", err)
		}
		config.Certificates = []tls.Certificate{own}
	}
	return config, nil
}
