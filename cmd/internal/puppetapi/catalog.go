package puppetapi

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"bunraku/cmd/internal/core"
	"bunraku/cmd/internal/fileserver"
	"bunraku/cmd/internal/web"
	"bunraku/events"
	"bunraku/events/catalog"
	"bunraku/events/value"
)

// Headers that our own agent reads.
const (
	catalogHeader = "X-Bunraku-Catalog"
	pluginsHeader = "X-Bunraku-Plugins"
)

// longestRun is how long after listing plug-ins an agent is taken to be in the same run.
const longestRun = 10 * time.Minute

// pluginSync is the plug-ins that a stock agent, which cannot name them, last listed.
type pluginSync struct {
	environment string
	plugins     events.Hash
	listed      time.Time
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

func (a *API) catalog(w http.ResponseWriter, r request) error {
	submission, err := a.checkInOf(r)
	if err != nil {
		return err
	}
	served, err := a.Core.CheckIn(r.Context(), submission)
	if err == nil && served.NeedsSync {
		if r.parameters.Has("plugins") {
			return web.Errorf(http.StatusConflict, "the plug-ins have changed: sync them and ask again")
		}
		// A deploy fell within a stock agent's run. It gets what Puppet would give it, which no other node sees.
		served, err = a.Core.Preview(r.Context(), submission)
	}
	if err != nil {
		return err
	}
	if served.Redirected {
		empty, err := (&catalog.Catalog{
			Name: submission.Certname, Environment: served.Environment, UUID: uuid.NewString(), Version: value.Data{Value: value.Undef},
		}).AppendJSON(nil)
		if err != nil {
			return err
		}
		return web.Reply(w, r.Request, catalogFormat(r.Request), empty)
	}
	return a.WriteCatalog(w, r.Request, served, r.staticChecksum())
}

func (a *API) checkInOf(r request) (submission core.Submission, err error) {
	submission = core.Submission{
		Certname: r.PathValue("name"), Actor: r.Caller.Certname,
		Identity: a.identityOf(r.Request, r.PathValue("name")),
		Redirect: r.parameters.Get("check_environment") == "true",
	}
	if submission.Environment, err = r.begin(plainJSON); err != nil {
		return submission, err
	}
	if r.parameters.Has("facts") {
		if format := r.parameters.Get("facts_format"); format != plainJSON && format != "pson" {
			return submission, web.Errorf(http.StatusBadRequest, "facts_format must be %s", plainJSON)
		}
		// Agents escape the facts once more than the form does.
		if submission.Facts, err = parseFacts(unescape(r.parameters.Get("facts")), submission.Certname); err != nil {
			return submission, err
		}
	}
	if submission.Identity.Source != events.FromCertificate {
		return submission, nil
	}
	submission.FromAgent, submission.Subscriber = true, r.parameters.Get("subscriber") == "true"
	last, listed := a.syncs.Get(submission.Certname)
	a.syncs.Remove(submission.Certname)
	if r.parameters.Has("plugins") {
		if err := submission.Plugins.UnmarshalText([]byte(r.parameters.Get("plugins"))); err != nil {
			return submission, web.BadRequest(err)
		}
	} else if listed && last.environment == submission.Environment && time.Since(last.listed) < longestRun {
		submission.Plugins = last.plugins
	}
	return submission, nil
}

// unescape decodes a form's value as Ruby does, which leaves a stray % alone.
func unescape(text string) []byte {
	plain := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		letter := text[i]
		if letter == '+' {
			letter = ' '
		} else if letter == '%' && i+2 < len(text) {
			if high, low := hexDigit(text[i+1]), hexDigit(text[i+2]); high|low < 16 {
				letter = high<<4 | low
				i += 2
			}
		}
		plain = append(plain, letter)
	}
	return plain
}

// hexDigit returns 16 for what is not one.
func hexDigit(letter byte) byte {
	switch lower := letter | 0x20; {
	case letter >= '0' && letter <= '9':
		return letter - '0'
	case lower >= 'a' && lower <= 'f':
		return lower - 'a' + 10
	}
	return 16
}

// staticChecksum returns the first checksum that both sides know, if the agent takes static catalogs.
func (r request) staticChecksum() string {
	if r.parameters.Get("static_catalog") == "true" {
		for name := range strings.SplitSeq(r.parameters.Get("checksum_type"), ".") {
			if fileserver.KnownChecksum(name) {
				return strings.Clone(name) // It becomes part of a cache key.
			}
		}
	}
	return ""
}

// catalogFormat labels a catalog. The bytes are the same either way, as in Puppet.
func catalogFormat(r *web.Request) string {
	if strings.Contains(r.Header.Get("Accept"), richJSON) {
		return richJSON
	}
	return plainJSON
}

// WriteCatalog sends a catalog that names its snapshot. With a checksum type it
// is static: it carries the metadata of its files.
func (a *API) WriteCatalog(w http.ResponseWriter, r *web.Request, served *core.Served, checksum string) (err error) {
	served.CodeID = served.Deployment.Snapshot.ID.String()
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	if *buffer, err = served.AppendJSON(r.Context(), (*buffer)[:0]); err != nil {
		return err
	}
	if checksum != "" {
		static, err := a.staticPart(r.Context(), served, checksum)
		if err != nil {
			return err
		}
		if string(static) != "{}" {
			(*buffer)[len(*buffer)-1] = ','
			*buffer = append(*buffer, static[1:]...)
		}
	}
	w.Header().Set("X-Puppet-Compiler-Name", a.Certname)
	w.Header().Set(catalogHeader, served.Hash.String())
	return web.Reply(w, r, catalogFormat(r), *buffer)
}

type staticKey struct {
	catalog    events.Hash
	deployment uint64
	checksum   string
}

// staticPart returns a JSON object with the metadata of a catalog's files. The caller must not change it.
func (a *API) staticPart(ctx context.Context, served *core.Served, checksum string) (part []byte, err error) {
	key := staticKey{served.Hash, served.Deployment.Stamp.Sequence, checksum}
	if digest, found := a.staticDigests.Get(key); found {
		if part, found := a.statics.Get(digest); found {
			return part, nil
		}
	}
	code, err := a.open(ctx, served.Deployment)
	if err != nil {
		return part, err
	}
	var static fileserver.Static
	if code.layout.StaticCatalogs {
		compiled, err := served.Catalog(ctx)
		if err != nil {
			return part, err
		}
		static = code.files.Inline(ctx, compiled.Resources, checksum)
	}
	text, err := json.Marshal(static, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil || ctx.Err() != nil {
		return part, cmp.Or(err, ctx.Err())
	}
	digest := events.Sum(text)
	a.statics.Add(digest, text)
	a.staticDigests.Add(key, digest)
	return text, nil
}
