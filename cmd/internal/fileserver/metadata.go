package fileserver

import (
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
	"time"

	"bunraku/agent/source"
)

const (
	// DefaultChecksum is Puppet's digest_algorithm.
	DefaultChecksum = "sha256"
	// liteBytes is how much of a file the lite checksums cover.
	liteBytes = 512
	// rubyTime is how Ruby prints a time in UTC.
	rubyTime = "2006-01-02 15:04:05 UTC"
	// settled is how old a change must be for a later one to be sure to get another time.
	settled = 2 * time.Second
)

// Metadata describes a file to an agent.
type Metadata struct {
	Path         string   `json:"path"`
	RelativePath *string  `json:"relative_path"`
	Links        string   `json:"links"`
	Owner        uint32   `json:"owner"`
	Group        uint32   `json:"group"`
	Mode         uint32   `json:"mode"`
	Checksum     Checksum `json:"checksum"`
	Type         string   `json:"type"`
	Destination  *string  `json:"destination"`
	// ContentURI and Source are set in static catalogs.
	ContentURI string `json:"content_uri,omitzero"`
	Source     string `json:"source,omitzero"`
}

// Checksum has a Value such as {sha256}1f…, or none for a link that leads to no file.
type Checksum struct {
	Type  string  `json:"type"`
	Value *string `json:"value"`
}

// KnownChecksum reports whether a name is one of the file type's checksums.
func KnownChecksum(name string) bool {
	return name == "mtime" || name == "ctime" || name == "none" || source.Algorithm(strings.TrimSuffix(name, "lite")).New() != nil
}

func (l Location) describe(ctx context.Context, within folder, found entry, options Options) (*Metadata, error) {
	described := &Metadata{
		Path: path.Join(within.shown, l.relative), Links: "manage", Type: string(found.kind),
		Owner: uint32(os.Geteuid()), Group: uint32(os.Getegid()), Mode: 0o644,
		Checksum: Checksum{Type: options.Checksum},
	}
	if options.FollowLinks {
		described.Links = "follow"
	}
	if options.Permissions {
		described.Owner, described.Group, described.Mode = found.owner, found.group, found.mode
	}
	switch found.kind {
	case special:
		return nil, fmt.Errorf("%s %w: it is not a file, a folder or a link", found.real, ErrUnservable)
	case directory:
		described.Checksum.Type = "ctime"
	case link:
		described.Destination = new(found.target)
		// A sum of what may not be read would let a node confirm guesses at it.
		if found, _ = l.area.follow(found); found.kind != regular {
			return described, nil
		}
	}
	sum, err := l.checksum(ctx, found, described.Checksum.Type)
	described.Checksum.Value = new("{" + described.Checksum.Type + "}" + sum)
	return described, err
}

type checksumKey struct {
	real, algorithm string
	size, changed   int64
}

func (l Location) checksum(ctx context.Context, file entry, algorithm string) (string, error) {
	switch {
	case algorithm == "none":
		return "", nil
	case algorithm == "mtime":
		return file.modified.UTC().Format(rubyTime), nil
	case algorithm == "ctime":
		return file.changed.UTC().Format(rubyTime), nil
	case algorithm == "sha256" && file.sha256 != nil:
		return hex.EncodeToString(file.sha256), nil
	}
	key := checksumKey{file.real, algorithm, file.size, file.changed.UnixNano()}
	if sum, kept := l.environment.checksums.Get(key); kept {
		return sum, nil
	}
	keep := time.Since(file.changed) > settled
	content, err := l.area.open(file.real)
	if err != nil {
		return "", err
	}
	defer content.Close()
	name, lite := strings.CutSuffix(algorithm, "lite")
	covered, digest := io.Reader(content), source.Algorithm(name).New()
	if lite {
		covered = io.LimitReader(content, liteBytes)
	}
	if _, err := io.Copy(cancelable{ctx, digest}, covered); err != nil {
		return "", err
	}
	sum := hex.EncodeToString(digest.Sum(nil))
	if keep {
		l.environment.checksums.Add(key, sum)
	}
	return sum, nil
}

// cancelable stops the summing of a large file once its caller has gone.
type cancelable struct {
	ctx context.Context
	io.Writer
}

func (c cancelable) Write(data []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.Writer.Write(data)
}
