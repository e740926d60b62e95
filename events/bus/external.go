package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"
	"github.com/tidwall/gjson"
)

// External is a NATS that others run.
type External struct {
	// URL is one or more, with commas between. It may hold a user and password.
	URL string
	// Credentials is a NATS credentials file.
	Credentials string
	// SystemURL and SystemCredentials are the same for the system account, which
	// alone may ask a server how it syncs.
	SystemURL, SystemCredentials string
	// CA, Certificate and Key are PEM files, for TLS.
	CA, Certificate, Key string
}

func (e External) connect(address, credentials string, log zerolog.Logger) (*nats.Conn, error) {
	var options []nats.Option
	if credentials != "" {
		options = append(options, nats.UserCredentials(credentials))
	}
	if e.CA != "" {
		options = append(options, nats.RootCAs(e.CA))
	}
	if e.Certificate != "" {
		options = append(options, nats.ClientCert(e.Certificate, e.Key))
	}
	settings := nats.GetDefaultOptions()
	settings.Servers = strings.Split(address, ",")
	for _, option := range options {
		if err := option(&settings); err != nil {
			return nil, err
		}
	}
	return dial(settings, log)
}

// Connect connects to the account that holds the streams.
func (e External) Connect(log zerolog.Logger) (*Bus, error) {
	conn, err := e.connect(e.URL, e.Credentials, log)
	if err != nil {
		return nil, fmt.Errorf("connecting to NATS: %w", err)
	}
	// An account's limit may be below its server's.
	if err := checkMaxPayload(conn.ConnectedServerName(), conn.MaxPayload()); err != nil {
		conn.Close()
		return nil, err
	}
	return &Bus{conn: conn}, nil
}

func (e External) connectSystem(log zerolog.Logger) (*nats.Conn, error) {
	conn, err := e.connect(cmp.Or(e.SystemURL, e.URL), e.SystemCredentials, log)
	if err != nil {
		return nil, fmt.Errorf("connecting to NATS's system account: %w", err)
	}
	return conn, nil
}

// CheckStream returns the error that a standalone server's health check has for a stream, if any.
func (e External) CheckStream(ctx context.Context, streamName string) error {
	conn, err := e.connectSystem(zerolog.Nop())
	if err != nil {
		return err
	}
	defer conn.Close()
	response, err := conn.RequestWithContext(ctx, "$SYS.REQ.SERVER.PING.HEALTHZ", []byte(`{"details":true}`))
	if err != nil {
		return err
	}
	for _, failure := range gjson.GetBytes(response.Data, "data.errors").Array() {
		if failure.Get("stream").Str == streamName {
			return fmt.Errorf("NATS reports for the stream %s: %s", streamName, failure.Get("error").Str)
		}
	}
	return nil
}

// answerTime is how long servers get to respond to a monitoring request.
const answerTime = 2 * time.Second

// ErrMisconfigured is returned for a NATS server whose settings would lose or refuse writes.
var ErrMisconfigured = errors.New("the external NATS is misconfigured")

// CheckServers makes sure that every server with JetStream syncs before it acknowledges,
// and takes the largest event. It returns how many such servers there are.
func (e External) CheckServers(ctx context.Context, log zerolog.Logger) (serverCount int, err error) {
	if e.SystemURL == "" && e.SystemCredentials == "" {
		return 0, errors.New("only NATS's system account can tell whether it syncs before it acknowledges: give --nats-system or --nats-system-credentials")
	}
	conn, err := e.connectSystem(log)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	expected := 1
	for settings, err := range requestAll[settingsResponse](ctx, conn, "$SYS.REQ.SERVER.PING.VARZ", nil) {
		if err != nil {
			return 0, fmt.Errorf("%d of %d JetStream servers said how they sync; all must be up, and the user must be of the system account: %w", serverCount, expected, err)
		}
		if err := checkMaxPayload(settings.Server.Name, settings.Data.MaxPayload); err != nil {
			return 0, err
		}
		jetStream := settings.Data.JetStream
		if jetStream.Config == nil {
			continue
		}
		if !jetStream.Config.SyncAlways {
			return 0, fmt.Errorf("%w: the server %s acknowledges writes before it syncs them: set `sync_interval: always` in its jetstream block",
				ErrMisconfigured, settings.Server.Name)
		}
		serverCount, expected = serverCount+1, max(expected, jetStream.Meta.Size)
		if serverCount == expected {
			break
		}
	}
	return serverCount, nil
}

func checkMaxPayload(serverName string, limit int64) error {
	if limit < maxPayload {
		return fmt.Errorf("%w: the server %s has a max_payload of %d bytes, and events need %d: set `max_payload: 8MB`",
			ErrMisconfigured, serverName, limit, maxPayload)
	}
	return nil
}

type settingsResponse struct {
	Server serverIdentity `json:"server"`
	Data   struct {
		MaxPayload int64 `json:"max_payload"`
		JetStream  struct {
			// Config is nil for a server without JetStream.
			Config *struct {
				SyncAlways bool `json:"sync_always"`
			} `json:"config"`
			Meta struct {
				Size int `json:"cluster_size"`
			} `json:"meta"`
		} `json:"jetstream"`
	} `json:"data"`
}

// ClaimServer makes this process the one server of its account. A second would
// not know of this one's subscribers, and both would run timed work.
func (b *Bus) ClaimServer(ctx context.Context) error {
	const subject = "bunraku.server"
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	if _, err := b.conn.RequestWithContext(ctx, subject, nil); err == nil {
		return errors.New("another Bunraku server is using this NATS account: add workers instead, or form a cluster")
	}
	if _, err := b.conn.Subscribe(subject, func(asked *nats.Msg) { _ = asked.Respond(nil) }); err != nil {
		return err
	}
	return b.conn.Flush()
}
