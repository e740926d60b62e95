package store

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"os"
	"slices"

	"bunraku/events/bus"
	"bunraku/events/vault"
)

// clusterSize is how many members a cluster has, each with a copy of everything.
const clusterSize = 3

// Invitation is all that a member or a worker needs to join. It holds the store's key.
type Invitation struct {
	// Members are bus addresses: one for a single server, which only workers can
	// join, or those of a cluster. The first has the history.
	Members []string
	Key     *vault.Key
}

const invitationVersion = 1

type invitationFile struct {
	Version int      `json:"bunraku_invitation"`
	Members []string `json:"members"`
	Key     string   `json:"key"`
}

// Invite returns the invitation to a data folder's store, which may be in use.
// A member of a cluster needs no addresses.
func Invite(options Options, members []string) (*Invitation, error) {
	f := &folder{path: options.Data}
	if err := f.identify(options.KeyPath()); errors.Is(err, ErrNoStore) {
		return nil, fmt.Errorf("%w: start the first server once, then invite the others", err)
	} else if err != nil {
		return nil, err
	}
	switch {
	case f.Mode == OnExternal:
		return nil, errors.New("this store is on an external NATS: give a worker the same --nats flags and --store-key")
	case f.Cluster != nil && len(members) > 0 && !slices.Equal(members, f.Cluster.Members):
		return nil, fmt.Errorf("this server is already a member of the cluster %v", f.Cluster.Members)
	case f.Cluster != nil:
		members = f.Cluster.Members
	}
	invitation := &Invitation{Members: members, Key: f.key}
	return invitation, invitation.check()
}

func (i *Invitation) check() error {
	if len(i.Members) != 1 && len(i.Members) != clusterSize {
		return fmt.Errorf("expected this server's bus address, or those of a cluster's %d members, and got %d", clusterSize, len(i.Members))
	}
	for n, member := range i.Members {
		if host, port, err := bus.SplitAddress(member); err != nil {
			return err
		} else if host == "" || port <= 0 {
			return fmt.Errorf("%q is not a HOST:PORT that the others can reach", member)
		}
		if slices.Contains(i.Members[:n], member) {
			return fmt.Errorf("%s is named twice", member)
		}
	}
	return nil
}

// Encode returns the invitation as a file holds it.
func (i *Invitation) Encode() ([]byte, error) {
	text, err := json.Marshal(invitationFile{Version: invitationVersion, Members: i.Members, Key: string(bytes.TrimSpace(i.Key.Export()))}, jsontext.WithIndent("  "))
	return append(text, '\n'), err
}

// ReadInvitation is the reverse of Encode.
func ReadInvitation(path string) (*Invitation, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var file invitationFile
	if err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\uFEFF")), &file); file.Version > invitationVersion {
		return nil, fmt.Errorf("%s is from a newer release: upgrade this binary", path)
	} else if err != nil || file.Version != invitationVersion {
		return nil, fmt.Errorf("%s is not an invitation from `bunraku cluster invite`", path)
	}
	invitation := &Invitation{Members: file.Members}
	if invitation.Key, err = vault.ParseKey([]byte(file.Key)); err == nil {
		err = invitation.check()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return invitation, nil
}
