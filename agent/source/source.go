// Package source finds the files that resources are copied from, on this host,
// on the server or on the web.
package source

import (
	"context"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"net/url"
	"strings"

	"bunraku/events/catalog"
)

// Kind is the kind of a file.
type Kind string

// The kinds that a source can have.
const (
	File      Kind = "file"
	Directory Kind = "directory"
	Link      Kind = "link"
	// Special is a device, socket or pipe, which can be seen but not copied.
	Special Kind = "special"
)

// Metadata describes one file of a source.
type Metadata struct {
	// Location is what Open reads: a path or a URL.
	Location string
	// Relative is the path below the source, or "." for the source itself.
	Relative     string
	Kind         Kind
	Owner, Group int
	Mode         uint32
	// Checksum is empty for all but files.
	Checksum    Checksum
	Destination string
}

// Query says how to look at a source.
type Query struct {
	// Title is the asking resource's, under which a static catalog has the answer.
	Title       string
	FollowLinks bool
	// Algorithm is empty for no checksums.
	Algorithm Algorithm
	// Permissions asks for the true owner, group and mode.
	Permissions bool
	// Depth limits a walk, if it is not negative.
	Depth int
	// MaxFiles fails a walk of more files, if it is positive.
	MaxFiles int
	// Ignore holds patterns of names that a walk leaves out.
	Ignore []string
}

// Store is somewhere that files come from.
type Store interface {
	// Stat returns nil if there is no such source.
	Stat(ctx context.Context, location string, query Query) (*Metadata, error)
	// Walk lists a source and what is below it, or nothing if there is no such source.
	Walk(ctx context.Context, location string, query Query) ([]Metadata, error)
	Open(ctx context.Context, location string) (io.ReadCloser, error)
}

// Scheme opens the URL of a file on the server.
const Scheme = "puppet://"

// Locate turns the source parameter into a path or a URL. It returns false for
// what no Store has.
func Locate(source string) (location string, ok bool) {
	if rest, isFile := strings.CutPrefix(source, "file:"); isFile {
		parsed, err := url.Parse("file:" + strings.NewReplacer("%", "%25", "?", "%3F", "#", "%23").Replace(rest))
		if err != nil {
			return "", false
		}
		source = parsed.Path
	} else if rest, short := strings.CutPrefix(source, "puppet:/"); short && !strings.HasPrefix(rest, "/") {
		source = Scheme + "/" + rest
	}
	if source != "/" {
		source = strings.TrimRight(source, "/")
	}
	return source, strings.HasPrefix(source, "/") || strings.HasPrefix(source, Scheme) || OnWeb(source)
}

// Algorithm is a checksum's type, by Puppet's name.
type Algorithm string

// SHA256 is the default algorithm.
const SHA256 Algorithm = "sha256"

// New returns a hash, or nil if the algorithm is not a digest of the whole content.
func (a Algorithm) New() hash.Hash { return catalog.NewDigest(string(a)) }

// Sum digests all that a reader holds.
func (a Algorithm) Sum(content io.Reader) (Checksum, error) {
	digest := a.New()
	if digest == nil {
		return Checksum{}, fmt.Errorf("%q is not a known type of checksum", a)
	}
	// Most files are small, and io.Copy would allocate 32 KB for each.
	_, err := io.CopyBuffer(digest, struct{ io.Reader }{content}, make([]byte, 8<<10))
	return Checksum{a, hex.EncodeToString(digest.Sum(nil))}, err
}

// Checksum is a digest of a file's content.
type Checksum struct {
	Algorithm Algorithm
	Hex       string
}

// ParseChecksum reads the form that String writes.
func ParseChecksum(text string) Checksum {
	algorithm, digits, _ := strings.Cut(strings.TrimPrefix(text, "{"), "}")
	return Checksum{Algorithm(algorithm), digits}
}

func (c Checksum) String() string { return "{" + string(c.Algorithm) + "}" + c.Hex }

// Copy copies content and fails if it does not have this checksum.
func (c Checksum) Copy(to io.Writer, content io.Reader) error {
	got, err := c.Algorithm.Sum(io.TeeReader(content, to))
	if err == nil && got != c {
		err = fmt.Errorf("the content has the checksum %s instead of %s, and was discarded", got, c)
	}
	return err
}
