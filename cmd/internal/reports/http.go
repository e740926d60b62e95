package reports

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"

	"bunraku/compiler/psych"
	"bunraku/events/value"
)

// poster is Puppet's http report processor.
type poster struct {
	url    string
	client *http.Client
}

func newPoster(address string, settings func() *tls.Config) (*poster, error) {
	if parsed, err := url.Parse(address); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New("the report processor http needs --reporturl, with an http or https URL")
	}
	return &poster{url: address, client: &http.Client{Timeout: deliveryTimeout, Transport: &http.Transport{
		MaxIdleConnsPerHost: sendersAtOnce,
		// The settings are read anew, since an import can replace the CA.
		DialTLSContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			return (&tls.Dialer{Config: settings()}).DialContext(ctx, network, address)
		},
	}}}, nil
}

func (p *poster) deliver(ctx context.Context, report []byte) error {
	parsed, err := value.ParseJSON(report)
	if err != nil {
		return err
	}
	body, err := psych.DumpObject("Puppet::Transaction::Report", parsed)
	if err != nil {
		return err
	}
	return p.post(ctx, body)
}

func (p *poster) post(ctx context.Context, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/x-yaml")
	reply, err := p.client.Do(request)
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
		return fmt.Errorf("%w: %w", errUnavailable, err)
	} else if err != nil {
		return fmt.Errorf("%w: %w", errTransient, err)
	}
	defer reply.Body.Close()
	refusal := fmt.Errorf("%s answered %s", request.URL.Redacted(), reply.Status)
	switch status := reply.StatusCode; {
	case status < http.StatusMultipleChoices:
		return nil
	case status == http.StatusServiceUnavailable || status == http.StatusTooManyRequests:
		return fmt.Errorf("%w: %w", errUnavailable, refusal)
	case status >= http.StatusInternalServerError || status == http.StatusRequestTimeout:
		return fmt.Errorf("%w: %w", errTransient, refusal)
	default:
		return refusal
	}
}

func (p *poster) close() { p.client.CloseIdleConnections() }
