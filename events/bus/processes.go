package bus

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"iter"
	"net"
	"strconv"

	"github.com/nats-io/nats.go"

	"bunraku/events"
)

const (
	// connectionName is the whole name of a connection from a release without cluster versions.
	connectionName = "bunraku"
	// versionedName adds the highest cluster version that the process supports.
	versionedName = connectionName + " version %d"
	// maxProcesses is the most connections that one NATS server lists.
	maxProcesses = 10_000
)

func localConnectionName() string { return fmt.Sprintf(versionedName, events.SupportedVersion()) }

// Process is a server or a worker that is connected to the store.
type Process struct {
	// Server is the name of the NATS server that holds the connection.
	Server string
	// Address is the connection's remote address. It is empty for the process that embeds Server.
	Address string
	// Version is the highest cluster version that the process supports.
	Version int
}

type connectionsResponse struct {
	Server serverIdentity `json:"server"`
	Data   struct {
		Connections []struct {
			Name string `json:"name"`
			IP   string `json:"ip"`
			Port int    `json:"port"`
		} `json:"connections"`
	} `json:"data"`
}

// ListProcesses asks serverCount NATS servers for the processes that subscribe to
// subject. If some do not respond in time, it returns the others' with an error.
func ListProcesses(ctx context.Context, conn *nats.Conn, subject string, serverCount int) (processes []Process, _ error) {
	request := fmt.Appendf(nil, `{"filter_subject":%q,"limit":%d}`, subject, maxProcesses)
	responseCount := 0
	for response, err := range requestAll[connectionsResponse](ctx, conn, "$SYS.REQ.ACCOUNT.PING.CONNZ", request) {
		if err != nil {
			return processes, fmt.Errorf("%d of %d NATS servers listed their connections: %w", responseCount, serverCount, err)
		}
		for _, connection := range response.Data.Connections {
			process := Process{Server: response.Server.Name, Version: events.InitialVersion}
			if connection.Port != 0 {
				process.Address = net.JoinHostPort(connection.IP, strconv.Itoa(connection.Port))
			}
			_, err := fmt.Sscanf(connection.Name, versionedName, &process.Version)
			if err == nil || connection.Name == connectionName || process.Address == "" {
				processes = append(processes, process)
			}
		}
		responseCount++
		if responseCount == serverCount {
			break
		}
	}
	return processes, nil
}

// requestAll sends one request and yields each JSON response. It ends with an error after answerTime.
func requestAll[Response any](ctx context.Context, conn *nats.Conn, subject string, request []byte) iter.Seq2[Response, error] {
	return func(yield func(Response, error) bool) {
		ctx, cancel := context.WithTimeout(ctx, answerTime)
		defer cancel()
		inbox, err := conn.SubscribeSync(conn.NewInbox())
		if err == nil {
			defer inbox.Unsubscribe() //nolint:errcheck // It fails only on a closed connection, which has no subscriptions.
			err = conn.PublishRequest(subject, inbox.Subject, request)
		}
		for {
			var response Response
			var message *nats.Msg
			if err == nil {
				message, err = inbox.NextMsgWithContext(ctx)
			}
			if err == nil {
				err = json.Unmarshal(message.Data, &response)
			}
			if !yield(response, err) || err != nil {
				return
			}
		}
	}
}

type serverIdentity struct {
	Name string `json:"name"`
}
