package datacenter

import (
	"context"
	"fmt"

	"bunraku/cmd/internal/words"
)

// Duplicate is a certname that is active both here and in a peer. Only one datacenter's exports
// for it are in force, which is right for a node that moved, and wrong for two hosts with one name.
type Duplicate struct {
	Certname string `json:"certname"`
	Peer     string `json:"peer"`
	// ExportsFrom is the datacenter in which it checked in last.
	ExportsFrom string `json:"exports_from"`
}

// ReportDuplicates is the section of the server's status that lists the duplicates.
func (s *Service) ReportDuplicates(context.Context) (duplicates []Duplicate, lines []string, _ error) {
	state := s.core.View.State()
	for peer, known := range state.Links.Peers.All() {
		for certname := range known.Nodes.All() {
			if !state.Nodes.Get(certname).Active() {
				continue
			}
			duplicate := Duplicate{Certname: certname, Peer: peer, ExportsFrom: state.Datacenter}
			if remote := state.Elsewhere(certname); remote != nil {
				duplicate.ExportsFrom = remote.Datacenter
			}
			duplicates = append(duplicates, duplicate)
		}
	}
	for _, duplicate := range duplicates {
		lines = append(lines, fmt.Sprintf("%s is active both here and in %s, and only its exports from %s are in force: deactivate or rename one",
			duplicate.Certname, duplicate.Peer, duplicate.ExportsFrom))
	}
	return duplicates, words.Abridge(lines), nil
}
