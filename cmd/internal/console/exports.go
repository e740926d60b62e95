package console

import (
	"cmp"
	"encoding/json/v2"
	"maps"
	"slices"
	"strings"
	"unicode"

	"bunraku/events/catalog"
	"bunraku/projections"
)

// flow is the resources of one type that go from one family of nodes to another.
type flow struct {
	Datacenter, Exporters, Type string
	// Collectors is empty for exports that no node of this datacenter collects.
	Collectors string
}

type flowRow struct {
	flow
	Resources int
}

type exportsPage struct {
	listing[flowRow]
	picture
}

// family names the nodes that differ from this one only in digits, as web#.example.com.
func family(certname string) string {
	var name strings.Builder
	inNumber := false
	for _, r := range certname {
		if !unicode.IsDigit(r) {
			name.WriteRune(r)
		} else if !inNumber {
			name.WriteByte('#')
		}
		inNumber = unicode.IsDigit(r)
	}
	return name.String()
}

// collectorsOf finds, for each export, the families that collect it. A selector that many nodes use is matched once.
func collectorsOf(state *projections.State) (map[*catalog.Resource][]string, error) {
	collectors, matched := map[*catalog.Resource][]string{}, map[[2]string]bool{}
	for name, node := range state.Nodes.All() {
		if !node.Active() || node.Catalog == nil {
			continue
		}
		collector := family(name)
		for _, collected := range node.Catalog.Basis.Collectors {
			selector, err := json.Marshal(collected.Selector)
			if err != nil {
				return nil, err
			}
			if key := [2]string{collector, string(selector)}; !matched[key] {
				matched[key] = true
				for _, export := range state.Select(collected.Selector).For("") {
					if !slices.Contains(collectors[export.Resource], collector) {
						collectors[export.Resource] = append(collectors[export.Resource], collector)
					}
				}
			}
		}
	}
	return collectors, nil
}

func showExports(v *visit) (exportsPage, error) {
	collectors, err := collectorsOf(v.state)
	counts := map[flow]int{}
	for _, exporter := range v.state.Exports.All() {
		from := flow{Datacenter: cmp.Or(exporter.Datacenter, v.state.Datacenter), Exporters: family(exporter.Node)}
		for _, resource := range exporter.Resources {
			from.Type = resource.Type
			families := collectors[resource]
			if families == nil {
				families = []string{""}
			}
			for _, from.Collectors = range families {
				counts[from]++
			}
		}
	}
	var rows []flowRow
	for _, counted := range slices.SortedFunc(maps.Keys(counts), func(a, b flow) int {
		return slices.Compare([]string{a.Datacenter, a.Exporters, a.Type, a.Collectors}, []string{b.Datacenter, b.Exporters, b.Type, b.Collectors})
	}) {
		rows = append(rows, flowRow{counted, counts[counted]})
	}
	return exportsPage{paginate(v, rows), draw(rows, v.state.Datacenter)}, err
}
