package query

import (
	"crypto/sha1"
	"encoding/hex"
	"slices"
	"unique"

	"bunraku/events/value"
)

func resourceColumns() []*column {
	v := view[resourceRow]{ofItem, func(r *run) *resourceRow { return &r.resource }}
	parameters := v.column("parameters", jsonKind, func(r *resourceRow) value.Value { return r.parameters })
	parameters.member = func(r *run, name string) (encoded, bool) { return r.resource.parameters.member(name) }
	tags := func(r *resourceRow) value.Value { return r.tags }
	return []*column{
		v.text("resource", resourceHash),
		v.text("type", func(r *resourceRow) string { return r.typeName }),
		v.text("title", func(r *resourceRow) string { return r.title }),
		v.column("tags", tagsKind, tags),
		v.column("tag", tagsKind, tags).hide(),
		v.flag("exported", func(r *resourceRow) bool { return r.exported }),
		v.text("file", func(r *resourceRow) string { return r.file }),
		v.column("line", numberKind, func(r *resourceRow) value.Value {
			if r.line == 0 {
				return value.Undef
			}
			return value.Int(r.line)
		}),
		parameters,
	}
}

// resourceHash is the same for resources with one type, title and parameters.
func resourceHash(r *resourceRow) string {
	sum := sha1.Sum([]byte(r.typeName + "\x00" + r.title + "\x00" + string(r.parameters)))
	return hex.EncodeToString(sum[:])
}

func resourcesEntity() *entity {
	return &entity{"resources", perNode(append(resourceColumns(), catalogEnvironment())...), func(r *run) {
		scan := r.resourceScan()
		if r.plan.needsOnlyClasses() {
			scan = r.classScan()
		}
		for node := range r.nodes() {
			if hasCatalog(node) {
				scan()
			}
		}
	}}
}

func (p *Plan) needsOnlyClasses() bool {
	for name := range p.used {
		if !slices.Contains([]string{"certname", "datacenter", "environment", "type", "title"}, name) {
			return false
		}
	}
	typeName, _ := p.pin("type")
	return typeName == "Class"
}

// classScan returns a scan of the current node's classes, which loads no catalog.
func (r *run) classScan() func() {
	wanted, pinned := r.plan.pin("title")
	r.resource = resourceRow{typeName: "Class"}
	return func() {
		titles := r.node.Catalog.Classes
		if pinned {
			at, _ := slices.BinarySearch(titles, wanted)
			titles = titles[at:min(at+1, len(titles))]
		}
		for _, r.resource.title = range titles {
			r.offer()
		}
	}
}

// resourceScan returns a scan of the current node's resources. It tests a
// resource that many nodes have only once.
func (r *run) resourceScan() func() {
	var alone, withNode []condition
	for _, filter := range r.plan.filters[ofItem] {
		if filter.reads == ofItem {
			alone = append(alone, filter)
		} else {
			withNode = append(withNode, filter)
		}
	}
	typeName, typePinned := r.plan.pin("type")
	title, titlePinned := r.plan.pin("title")
	verdicts := map[unique.Handle[resourceRow]]bool{}
	return func() {
		resources := r.resources(typeName)
		if typePinned {
			resources = resources.narrow(typeName, func(row resourceRow) string { return row.typeName })
			if titlePinned && !r.plan.options.ShowSecrets {
				resources = resources.narrow(title, func(row resourceRow) string { return row.title })
			}
		}
		for _, handle := range resources {
			passed, tested := verdicts[handle]
			if tested && !passed {
				continue
			}
			if r.standAt(handle); !tested {
				passed = r.passes(alone)
				verdicts[handle] = passed
			}
			if passed && r.passes(withNode) {
				r.fail(r.deliver())
			}
		}
	}
}

func (r *run) standAt(handle unique.Handle[resourceRow]) {
	r.resource = handle.Value()
	if r.plan.options.ShowSecrets && r.resource.secretParameters != "" {
		r.resource.title, r.resource.tags, r.resource.parameters = r.resource.secretTitle, r.resource.secretTags, r.resource.secretParameters
	}
}

func (r *run) resources(typeName string) Resources {
	resources, err := r.source.Resources(r.node, typeName)
	r.fail(err)
	return resources
}
