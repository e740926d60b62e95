package migrate

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"slices"
	"time"

	"bunraku/cmd/internal/operator"
	"bunraku/events/catalog"
	"bunraku/events/value"
)

// nodesPerQuery keeps each of PuppetDB's answers to some megabytes.
const nodesPerQuery = 100

// puppetDB reads a running PuppetDB. Its queries leave out deactivated and expired nodes.
type puppetDB struct{ client *operator.Client }

func query[Row any](ctx context.Context, db puppetDB, entity string, condition any) ([]Row, error) {
	request := struct {
		Query any `json:"query"`
	}{condition}
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	reply, err := db.client.Do(ctx, http.MethodPost, "/pdb/query/v4/"+entity, body)
	if err != nil {
		return nil, fmt.Errorf("asking PuppetDB for %s: %w", entity, err)
	}
	defer reply.Close()
	var rows []Row
	if err := json.UnmarshalRead(reply, &rows); err != nil {
		return nil, fmt.Errorf("reading PuppetDB's %s: %w", entity, err)
	}
	return rows, nil
}

func among(names []string) []any { return []any{"in", "certname", []any{"array", names}} }

type nodeRow struct {
	Certname           string    `json:"certname"`
	CatalogEnvironment string    `json:"catalog_environment"`
	FactsEnvironment   string    `json:"facts_environment"`
	FactsTimestamp     time.Time `json:"facts_timestamp"`
}

// listNodes returns the nodes by certname. nodeState is active or inactive.
func (db puppetDB) listNodes(ctx context.Context, nodeState string) (map[string]nodeRow, error) {
	rows, err := query[nodeRow](ctx, db, "nodes", []any{"=", "node_state", nodeState})
	byCertname := make(map[string]nodeRow, len(rows))
	for _, row := range rows {
		byCertname[row.Certname] = row
	}
	return byCertname, err
}

// exports returns the nodes' exports, each node's in the order of their declarations' places.
func (db puppetDB) exports(ctx context.Context, names []string) (map[string][]*catalog.Resource, error) {
	rows, err := query[struct {
		Certname   string      `json:"certname"`
		Type       string      `json:"type"`
		Title      string      `json:"title"`
		Tags       []string    `json:"tags"`
		File       string      `json:"file"`
		Line       int         `json:"line"`
		Parameters *value.Hash `json:"parameters"`
	}](ctx, db, "resources", []any{"and", []any{"=", "exported", true}, among(names)})
	exports := map[string][]*catalog.Resource{}
	for _, row := range rows {
		exports[row.Certname] = append(exports[row.Certname], &catalog.Resource{
			Type: row.Type, Title: row.Title, Tags: row.Tags, File: row.File, Line: row.Line,
			Exported: true, Kind: "unknown", Parameters: withoutAddedAlias(row.Parameters),
		})
	}
	for _, resources := range exports {
		slices.SortFunc(resources, func(a, b *catalog.Resource) int {
			return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Ref(), b.Ref()))
		})
	}
	return exports, err
}

// withoutAddedAlias undoes PuppetDB's habit of listing a resource's namevar among its aliases.
func withoutAddedAlias(parameters *value.Hash) *value.Hash {
	aliases, _ := value.Dig(parameters, "alias").(value.Array)
	if len(aliases) == 0 {
		return parameters
	}
	var declared value.HashBuilder
	for name, parameter := range parameters.All() {
		if name != value.String("alias") {
			declared.Set(name, parameter)
			aliases = slices.DeleteFunc(slices.Clone(aliases), func(alias value.Value) bool { return value.Equal(alias, parameter) })
		}
	}
	if len(aliases) > 0 {
		declared.Put("alias", aliases)
	}
	return declared.Hash()
}

// facts returns the nodes' facts, less the fact "trusted", which gives their
// identities. Each of PuppetDB's entities orders hashes in its own way. This is
// the one that Puppet Server reads, so a comparison sees the same order on both sides.
func (db puppetDB) facts(ctx context.Context, names []string) ([]Node, error) {
	rows, err := query[struct {
		Certname string     `json:"certname"`
		Name     string     `json:"name"`
		Value    value.Data `json:"value"`
	}](ctx, db, "facts", among(names))
	facts, extensions := map[string]*value.HashBuilder{}, map[string]*value.Hash{}
	for _, row := range rows {
		if facts[row.Certname] == nil {
			facts[row.Certname] = &value.HashBuilder{}
		}
		switch fact := row.Value.Value; {
		case fact == nil:
			facts[row.Certname].Put(row.Name, value.Undef)
		case row.Name != "trusted":
			facts[row.Certname].Put(row.Name, fact)
		case value.Dig(fact, "certname") == value.String(row.Certname):
			// The fact describes whoever sent the facts, who need not have been the node.
			extensions[row.Certname], _ = value.Dig(fact, "extensions").(*value.Hash)
		}
	}
	var nodes []Node
	for _, name := range names {
		if facts[name] != nil {
			nodes = append(nodes, Node{Certname: name, Facts: facts[name].Hash(), Extensions: extensions[name]})
		}
	}
	return nodes, err
}
