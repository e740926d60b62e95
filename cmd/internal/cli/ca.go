package cli

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"bunraku/cmd/internal/ca"
	"bunraku/cmd/internal/control"
	"bunraku/cmd/internal/operator"
	"bunraku/projections"
)

const certnameFlag = "certname"

func caCommand() *cobra.Command {
	return commandGroup("ca", "Manage certificates", caListCommand(), caSignCommand(),
		caActionCommand("revoke", "Revoke a node's certificates, and cut its connections", "revoked", ca.Revoke),
		caActionCommand("clean", "Revoke and forget a node's certificates, and withdraw its exports", "cleaned", ca.Clean),
		caImportCommand(), caExportCommand())
}

// certnamesFlag adds --certname, and returns a function that adds the arguments to its names.
func certnamesFlag(command *cobra.Command) func(arguments []string) []string {
	names := command.Flags().StringSlice(certnameFlag, nil, "the nodes, separated by commas; or give them as arguments")
	commandLineOnly(command, certnameFlag)
	return func(arguments []string) []string { return append(*names, arguments...) }
}

func caListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list [NODE...]", Short: "List the waiting requests, or certificates too"}
	all := command.Flags().Bool("all", false, "list signed and revoked certificates too")
	named, asJSON, connect := certnamesFlag(command), jsonFlag(command), serverFlags(command)
	command.RunE = func(command *cobra.Command, arguments []string) error {
		client, err := connect()
		if err != nil {
			return err
		}
		names, request := named(arguments), ca.ListRequest{}
		if !*all && len(names) == 0 {
			request.State = projections.Requested
		}
		listing, err := ca.List.Call(command.Context(), client, request)
		if err != nil {
			return err
		}
		printWarnings(command, listing.Warnings)
		shown := slices.DeleteFunc(listing.Certificates, func(s ca.Status) bool { return len(names) > 0 && !slices.Contains(names, s.Name) })
		if *asJSON {
			err = printJSON(command.OutOrStdout(), shown)
		} else {
			err = printCertificates(command, shown)
		}
		for _, name := range names {
			if !slices.ContainsFunc(shown, func(s ca.Status) bool { return s.Name == name }) {
				err = errors.Join(err, fmt.Errorf("the CA knows nothing of %s", name))
			}
		}
		return err
	}
	return command
}

func printCertificates(command *cobra.Command, statuses []ca.Status) error {
	if len(statuses) == 0 {
		fmt.Fprintln(command.ErrOrStderr(), "There is nothing to list.")
		return nil
	}
	table := newTable(command)
	fmt.Fprintln(table, "NAME\tSTATE\tEXPIRES\tSHA256 FINGERPRINT\tNAMES AND EXTENSIONS")
	for _, status := range statuses {
		details := slices.DeleteFunc(status.SubjectAltNames, func(name string) bool { return name == "DNS:"+status.Name })
		for _, extensions := range []map[string]string{status.Authorization, status.Extensions} {
			for _, name := range slices.Sorted(maps.Keys(extensions)) {
				details = append(details, name+"="+extensions[name])
			}
		}
		expires, _, _ := strings.Cut(status.NotAfter, "T")
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", status.Name, status.State, expires, status.Fingerprint, oneLine(strings.Join(details, " ")))
	}
	return table.Flush()
}

func caSignCommand() *cobra.Command {
	command := &cobra.Command{Use: "sign [NODE...]", Short: "Sign waiting requests"}
	var request ca.SignRequest
	var lifetime control.Duration
	flags := command.Flags()
	flags.BoolVar(&request.All, "all", false, "sign every waiting request")
	flags.Var(&lifetime, "ttl", "how long the certificates last, as in 90d or 1y")
	flags.BoolVar(&request.Terms.AllowAltNames, "allow-subject-alt-names", false, "sign requests that ask for further names")
	flags.BoolVar(&request.Terms.AllowAuthorization, "allow-authorization-extensions", false, "sign requests that ask for authorization extensions")
	commandLineOnly(command, "all")
	named, asJSON, connect := certnamesFlag(command), jsonFlag(command), serverFlags(command)
	command.RunE = func(command *cobra.Command, arguments []string) error {
		if request.Certnames = named(arguments); request.All == (len(request.Certnames) > 0) {
			return errors.New("give either --certname or --all")
		}
		request.Terms.Seconds = uint32(min(time.Duration(lifetime).Seconds(), math.MaxUint32))
		client, err := connect()
		if err != nil {
			return err
		}
		outcomes, err := ca.Sign.Call(command.Context(), client, request)
		if err != nil {
			return err
		}
		if len(outcomes) == 0 {
			fmt.Fprintln(command.ErrOrStderr(), "No request is waiting.")
		}
		return printOutcomes(command, outcomes, "signed", *asJSON)
	}
	return command
}

func caActionCommand(name, short, done string, endpoint operator.Endpoint[[]string, []ca.Outcome]) *cobra.Command {
	command := &cobra.Command{Use: name + " [NODE...]", Short: short}
	named, asJSON, connect := certnamesFlag(command), jsonFlag(command), serverFlags(command)
	command.RunE = func(command *cobra.Command, arguments []string) error {
		names := named(arguments)
		if len(names) == 0 {
			return errors.New("name the nodes with --certname")
		}
		client, err := connect()
		if err != nil {
			return err
		}
		outcomes, err := endpoint.Call(command.Context(), client, names)
		if err != nil {
			return err
		}
		return printOutcomes(command, outcomes, done, *asJSON)
	}
	return command
}

func printOutcomes(command *cobra.Command, outcomes []ca.Outcome, done string, asJSON bool) (err error) {
	if asJSON {
		err = printJSON(command.OutOrStdout(), outcomes)
	}
	for _, outcome := range outcomes {
		if outcome.Warning != "" {
			printWarnings(command, []string{outcome.Warning})
		} else if outcome.Refusal != "" {
			err = errors.Join(err, errors.New(oneLine(outcome.Refusal)))
		} else if !asJSON {
			fmt.Fprintf(command.OutOrStdout(), "%s is %s\n", outcome.Certname, done)
		}
	}
	return err
}
