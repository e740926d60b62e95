package inputs

// FileSet is the files that something cached across compiles was made from. It
// is immutable, and nil when there are none.
type FileSet struct {
	files []*File
	sets  []*FileSet
}

// Capture runs read and returns the files that it touches. Captures may nest.
func (r *Reader) Capture(read func()) *FileSet {
	outer, set := r.capture, &FileSet{}
	r.capture = set
	defer func() { r.capture = outer }()
	read()
	switch {
	case len(set.files) == 0 && len(set.sets) == 0:
		return nil
	case len(set.files) == 0 && len(set.sets) == 1:
		set = set.sets[0]
	}
	if outer != nil {
		outer.sets = append(outer.sets, set)
	}
	return set
}

// TouchSet records that the compile depends on a captured set. Doing so again costs little.
func (r *Reader) TouchSet(set *FileSet) {
	if set == nil {
		return
	}
	if r.capture != nil {
		r.capture.sets = append(r.capture.sets, set)
	}
	r.touchSet(set)
}

func (r *Reader) touchSet(set *FileSet) {
	if r.sets[set] {
		return
	}
	if r.sets == nil {
		r.sets = make(map[*FileSet]bool, 256)
	}
	r.sets[set] = true
	r.touch(set.files)
	for _, inner := range set.sets {
		r.touchSet(inner)
	}
}

// Each visits the set's files, some perhaps more than once.
func (s *FileSet) Each(visit func(*File)) {
	if s == nil {
		return
	}
	for _, file := range s.files {
		visit(file)
	}
	for _, inner := range s.sets {
		inner.Each(visit)
	}
}
