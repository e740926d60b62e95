package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"bunraku/cmd/internal/ca"
	"bunraku/cmd/internal/control"
	"bunraku/cmd/internal/fileserver"
	"bunraku/cmd/internal/puppetapi"
	"bunraku/cmd/internal/server"
	"bunraku/compiler/classify/external"
	"bunraku/compiler/modules"
	"bunraku/compiler/psych"
	"bunraku/events/identity"
	"bunraku/events/value"
)

// puppetFlags adds the flags of the CA, of Puppet's API and of a site's own programs.
func puppetFlags(command *cobra.Command) func(modules.Settings) (server.Puppet, error) {
	config := server.Puppet{
		Signing:  ca.Policy{Lifetime: ca.DefaultLifetime, RenewedLifetime: ca.DefaultRenewedLifetime},
		External: external.Config{Timeout: external.DefaultTimeout},
	}
	flags, signing, programs := command.Flags(), &config.Signing, &config.External
	flags.StringVar(&signing.Autosign, "autosign", "false", "true, false, a file of names, or a program that approves requests")
	flags.Var((*control.Duration)(&signing.Lifetime), "ca-ttl", "how long a certificate lasts")
	flags.BoolVar(&signing.Renewal, "allow-auto-renewal", true, "let nodes renew their certificates")
	flags.Var((*control.Duration)(&signing.RenewedLifetime), "auto-renewal-cert-ttl", "how long the certificate of a node that renews lasts")
	flags.BoolVar(&signing.AllowAltNames, "allow-subject-alt-names", false, "sign requests that ask for further names")
	flags.BoolVar(&signing.AllowAuthorization, "allow-authorization-extensions", false, "sign, though never automatically, requests for authorization extensions")
	oids := flags.String("trusted-oid-mapping-file", "", "YAML file of the site's own names for certificate extensions")

	flags.StringVar(&programs.Nodes, "external-nodes", "", "the external node classifier")
	flags.StringVar(&programs.TrustedCommand, "trusted-external-command", "", "program, or folder of programs, that gives $trusted['external']")
	flags.Var((*control.Duration)(&programs.Timeout), "external-timeout", "how long the classifier or the trusted external command may run")
	flags.StringVar(&programs.YAMLDir, "yamldir", "", "folder in which to write facts/NODE.yaml for the classifier")
	flags.StringVar(&programs.JSONDir, "server-datadir", "", "folder in which to write facts/NODE.json for the classifier")
	flags.StringSliceVar(&programs.BlockedFacts, "facts-blocklist", nil, "facts to drop on arrival: names, dotted paths or /patterns/")

	mounts := flags.String("fileserverconfig", "", "a fileserver.conf of custom mounts")
	flags.StringSliceVar(&config.ReportProcessors, "reports", nil, "report processors: http, or those of modules")
	flags.StringVar(&config.ReportURL, "reporturl", "", "where the report processor http posts")
	flags.IntVar(&config.QueuedRequests, "max-queued-requests", puppetapi.DefaultQueuedRequests, "catalog requests that may run or wait; more get 503")

	return func(settings modules.Settings) (_ server.Puppet, err error) {
		if config.QueuedRequests < 1 {
			return config, errors.New("--max-queued-requests must be 1 or more")
		}
		if config.Mounts, err = readMounts(*mounts); err != nil {
			return config, err
		}
		if settings.Conf != nil {
			if err := inheritClassification(settings, programs, oids); err != nil {
				return config, err
			}
		}
		config.OIDNames, err = readOIDNames(*oids)
		return config, err
	}
}

// inheritClassification takes from a puppet.conf what would change catalogs if it were passed over.
func inheritClassification(settings modules.Settings, programs *external.Config, oids *string) error {
	switch terminus := cmp.Or(settings.Conf["node_terminus"], "plain"); {
	case terminus == "exec":
		programs.Nodes = cmp.Or(programs.Nodes, settings.Conf["external_nodes"], "none")
	case terminus != "plain" && programs.Nodes == "":
		return fmt.Errorf("puppet.conf has node_terminus = %s, which is not supported: classify with --external-nodes, or remove that line and use node groups", terminus)
	}
	programs.TrustedCommand = cmp.Or(programs.TrustedCommand, settings.Conf["trusted_external_command"])
	inherited := cmp.Or(settings.Conf["trusted_oid_mapping_file"], filepath.Join(settings.Confdir, "custom_trusted_oid_mapping.yaml"))
	if _, err := os.Stat(inherited); !errors.Is(err, fs.ErrNotExist) {
		*oids = cmp.Or(*oids, inherited)
	}
	return nil
}

func readMounts(path string) (fileserver.Mounts, error) {
	if path == "" {
		return nil, nil
	}
	mounts, err := fileserver.ReadMounts(path)
	for name, mount := range mounts {
		// Puppet keeps a mount's rule in auth.conf, so one without a rule here may have been closed there.
		if !mount.HasRule() {
			err = errors.Join(err, fmt.Errorf("%s: the mount %s needs an allow line; `allow *` opens it to every node", path, name))
		}
	}
	return mounts, err
}

// readOIDNames reads Puppet's custom_trusted_oid_mapping.yaml.
func readOIDNames(path string) (map[string]string, error) {
	if path == "" {
		return nil, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	document, err := psych.Parse(path, string(text))
	if err != nil {
		return nil, err
	}
	mapping, ok := value.Dig(document, "oid_mapping").(*value.Hash)
	if !ok {
		return nil, fmt.Errorf("%s: expected a hash named oid_mapping", path)
	}
	names := map[string]string{}
	for key, entry := range mapping.All() {
		dotted, _ := key.(value.String)
		name, named := value.Dig(entry, "shortname").(value.String)
		if _, err := identity.OID(string(dotted)); err != nil || !named {
			return nil, fmt.Errorf("%s: expected a dotted OID with a shortname, at %v", path, key)
		}
		names[string(dotted)] = string(name)
	}
	return names, nil
}
