package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"bunraku/cmd/internal/operator"
)

const (
	dataFlag       = "data"
	defaultDataDir = "/var/lib/bunraku"
)

// serverFlags adds the flags that find a server, and returns the function that
// makes its client once they are parsed.
func serverFlags(command *cobra.Command) (connect func() (*operator.Client, error)) {
	flags := command.Flags()
	data := flags.String(dataFlag, defaultDataDir, "data folder of a server on this host")
	server := flags.String("server", "", "HOST[:PORT] of a server elsewhere")
	cert := flags.String("cert", "", "operator's certificate, with --server (default DATA/admin/cert.pem)")
	key := flags.String("key", "", "the certificate's key (default DATA/admin/key.pem)")
	authority := flags.String("cacert", "", "CA to trust (default DATA/admin/ca.pem)")
	return func() (*operator.Client, error) {
		if *server == "" {
			return operator.Local(*data)
		}
		admin := operator.AdminCredentials(*data)
		return operator.Remote(*server, operator.Credentials{
			Cert: cmp.Or(*cert, admin.Cert), Key: cmp.Or(*key, admin.Key), CA: cmp.Or(*authority, admin.CA),
		})
	}
}
