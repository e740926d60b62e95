package events

import (
	"maps"
	"slices"
	"sync"
)

// bodies lists every kind of event, with the cluster version that introduced each of its
// schemas: (2) is a type since version 2, and (1, 2) has a second schema since then.
// A schema is added when an older release would misread the body; older ones must stay readable.
func bodies() []kindOfEvent {
	return []kindOfEvent{
		// The log itself.
		kind[Checkpoint](1),
		kind[Trimmed](1),
		kind[ClusterUpgraded](1), // It is written before the version rises.

		// Code, nodes and catalogs.
		kind[ServerStarted](1),
		kind[Deployed](1),
		kind[DataChanged](1),
		kind[RolledBack](1),
		kind[GroupsSet](1),
		kind[NodesAssigned](1),
		kind[RolloutHalted](1),
		kind[RolloutResumed](1),
		kind[FactsSubmitted](1),
		kind[NodeClassified](1),
		kind[NodeDeactivated](1),
		kind[NodeExpired](1),
		kind[CatalogPublished](1),
		kind[CompileFailed](1),
		kind[ReuseRefused](1),
		kind[ReuseRefuted](1),

		// Certificates and reports.
		kind[AuthorityEstablished](1),
		kind[CertificatesImported](1),
		kind[CertificateRequested](1),
		kind[CertificateSigned](1),
		kind[CertificateRevoked](1, 2),
		kind[CertificateDiscovered](2),
		kind[CertificateCleaned](1),
		kind[ReportSubmitted](1),
		kind[FileBackedUp](1),
		kind[ExportsMigrated](1),

		// Other datacenters.
		kind[LinkOffered](1),
		kind[LinkEstablished](1),
		kind[LinkRemoved](1),
		kind[ExportsImported](1),
	}
}

type kindOfEvent struct {
	// versions[n] is the cluster version that introduced schema n+1.
	versions []int
	empty    func() Body
}

func (k kindOfEvent) schemaOf(body Body) int {
	if multiple, ok := body.(MultiSchema); ok {
		return multiple.EventSchema()
	}
	return len(k.versions)
}

func (k kindOfEvent) canRead(schema int) bool {
	return schema <= len(k.versions) && k.versions[max(schema, 1)-1] <= SupportedVersion()
}

func kind[T any, P interface {
	*T
	Body
}](versions ...int) kindOfEvent {
	return kindOfEvent{versions: versions, empty: func() Body { return P(new(T)) }}
}

// Types lists every type of event, sorted.
func Types() []Type { return slices.Sorted(maps.Keys(kinds())) }

var kinds = sync.OnceValue(func() map[Type]kindOfEvent {
	byType := map[Type]kindOfEvent{}
	for _, kind := range bodies() {
		byType[kind.empty().EventType()] = kind
	}
	return byType
})
