package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
	"github.com/spf13/cobra"

	"bunraku/cmd/internal/control"
	"bunraku/cmd/internal/core"
	"bunraku/cmd/internal/server"
	"bunraku/cmd/internal/web"
	"bunraku/compiler"
)

func serverCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "server --data DIR --environmentpath DIR",
		Short: "Run a server",
		Long:  "Run a server. It is ready once GET /status/v1/simple answers running.",
		Args:  cobra.NoArgs,
	}
	config, ttl := server.Config{Grants: web.Grants{}}, control.Duration(7*24*time.Hour)
	flags := command.Flags()
	flags.StringVar(&config.Store.Data, dataFlag, defaultDataDir, "folder of the store, the CA and the operator's credentials")
	flags.StringVar(&config.Store.KeyFile, storeKeyFlag, "", "key that encrypts the store (default DATA/store.key)")
	flags.StringVar(&config.Listen, "listen", ":8140", "address of the HTTPS port")
	flags.StringVar(&config.Store.BusListen, "bus-listen", ":4222", "address of the bus; its other ports derive from this")
	flags.StringVar(&config.Certname, "certname", "", "the server's name (default this host's)")
	flags.StringSliceVar(&config.AltNames, "dns-alt-names", nil, "further names and addresses by which agents reach the server")
	flags.StringVar(&config.Datacenter, "datacenter", "default", "name of this datacenter")
	flags.Var(config.Grants, "grant", "rights of a certificate: read, catalogs, ca, deploy, cache-flush or operator; may be repeated")
	flags.IntVar(&config.Workers, "workers", 0, "compiles at once, besides one kept for waiting agents (default one for each core)")
	flags.Var(&ttl, "node-ttl", "silence after which a node expires; 0 for never")
	flags.Float64Var(&config.AuditRate, "audit-rate", 0.01, "share of reused catalogs that are compiled again as a check")
	oversightFlags(command, &config.Oversight)
	readSite, readOptions, readPuppet := siteFlags(command), compilerFlags(command), puppetFlags(command)
	readKeeping := keepingFlags(command, &config.Store)

	command.RunE = func(command *cobra.Command, _ []string) (err error) {
		if config.Workers < 0 || config.AuditRate < 0 || config.AuditRate > 1 {
			return errors.New("--workers cannot be negative, and --audit-rate runs from 0 to 1")
		}
		if config.Logger, err = newLogger(command); err != nil {
			return err
		}
		if config.Store.Data, err = filepath.Abs(config.Store.Data); err != nil {
			return err
		}
		if config.Certname == "" {
			if config.Certname, err = os.Hostname(); err != nil {
				return err
			}
			config.Certname = strings.ToLower(config.Certname)
		}
		if err := readKeeping(config.Certname); err != nil {
			return err
		}
		if config.Site, err = readSite(config.Certname); err != nil {
			return err
		}
		if config.Puppet, err = readPuppet(config.Site.Settings); err != nil {
			return err
		}
		config.Compiler, config.NodeTTL = readOptions(), time.Duration(ttl)
		config.PrivateFiles = listPrivateFiles(command)
		go paceCollector(command.Context())
		running, err := server.Start(command.Context(), config)
		if err != nil {
			return err
		}
		if _, err := daemon.SdNotify(true, daemon.SdNotifyReady); err != nil {
			config.Logger.Warn().Err(err).Msg("systemd was not told that the server is ready")
		}
		return running.Wait()
	}
	return command
}

// siteFlags adds the flags that say what a deploy takes from this machine.
func siteFlags(command *cobra.Command) func(certname string) (core.Site, error) {
	flags, readSettings := command.Flags(), settingsFlags(command)
	folders := flags.StringArray("data-folder", nil, "a folder that other programs write, to snapshot and watch; may be repeated")
	name := flags.String("servername", "", "$servername (default the certname)")
	address := flags.IP("serverip", nil, "$serverip (default this host's first)")
	return func(certname string) (site core.Site, err error) {
		if site.Settings, err = readSettings(); err != nil {
			return site, err
		}
		site.Settings.Certname = cmp.Or(*name, certname)
		if *address == nil {
			*address = firstAddress()
		}
		site.ServerFacts = compiler.ServerFacts(site.Settings.Certname, address.String())
		for _, folder := range *folders {
			absolute, err := filepath.Abs(folder)
			if err != nil {
				return site, fmt.Errorf("--data-folder: %w", err)
			}
			site.DataFolders = append(site.DataFolders, absolute)
		}
		return site, nil
	}
}

func firstAddress() net.IP {
	addresses, _ := net.InterfaceAddrs() // Without them, the loopback address will do.
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok && network.IP.IsGlobalUnicast() && network.IP.To4() != nil {
			return network.IP
		}
	}
	return net.IPv4(127, 0, 0, 1)
}
