// Package puppetapi is Puppet Server's HTTPS API, as stock agents and tools use
// it. It turns requests into calls on the core service and the file server.
package puppetapi

import (
	"cmp"
	"net/http"

	"github.com/rs/zerolog"

	"bunraku/cmd/internal/core"
	"bunraku/cmd/internal/fileserver"
	"bunraku/cmd/internal/reports"
	"bunraku/cmd/internal/web"
	"bunraku/compiler"
	"bunraku/events"
	"bunraku/events/recent"
)

// serverVersion is the Puppet Server whose API this is. Tools choose features by it.
const serverVersion = "8.7.0"

// DefaultQueuedRequests is how many catalog requests may be served or wait at once.
const DefaultQueuedRequests = 1024

// Limits of one request, in bytes.
const (
	largestFacts  = 32 << 20
	largestReport = 64 << 20
	largestBackup = 128 << 20
)

// How many requests of each kind are served at once. Each kind has a queue of its
// own, so that slow compiles hold up no download.
const (
	catalogsAtOnce = 64
	uploadsAtOnce  = 16
	backupsAtOnce  = 4
	filesAtOnce    = 1024
	mostWaiting    = 4096
)

// The limits of the caches, in bytes. An environment's size includes the code that it shares with the compiler.
const (
	environmentCacheBytes = 2 << 30
	staticCacheBytes      = 128 << 20
	nodeCacheBytes        = 32 << 20
)

// Options are what the API is made of.
type Options struct {
	Core    *core.Service
	Reports *reports.Service
	// Certname is the server's.
	Certname string
	Mounts   fileserver.Mounts
	// OIDNames are a site's own names for certificate extensions, by dotted OID.
	OIDNames       map[string]string
	QueuedRequests int
	Log            zerolog.Logger
}

// API serves Puppet's endpoints.
type API struct {
	Options
	environments *recent.Cache[environmentKey, *environment]
	// staticDigests leads to statics, so that nodes with the same files share one entry there.
	staticDigests *recent.Cache[staticKey, events.Hash]
	statics       *recent.Cache[events.Hash, []byte]
	syncs         *recent.Cache[string, pluginSync]
}

// New returns the API.
func New(options Options) *API {
	options.QueuedRequests = cmp.Or(options.QueuedRequests, DefaultQueuedRequests)
	a := &API{Options: options}
	a.environments = recent.NewCache(environmentCacheBytes, sizeOfEnvironment)
	a.staticDigests = recent.NewCache(nodeCacheBytes, recent.FixedSize[staticKey, events.Hash])
	a.statics = recent.NewCache(staticCacheBytes, recent.SizeOfBytes[events.Hash])
	a.syncs = recent.NewCache(nodeCacheBytes, func(certname string, last pluginSync) int {
		return recent.FixedSize(certname, last) + len(certname) + len(last.environment)
	})
	return a
}

// Mount adds every route, each with who may call it.
func (a *API) Mount(mux *web.Mux) {
	running := min(catalogsAtOnce, a.QueuedRequests)
	catalogs := web.NewQueue(running, a.QueuedRequests-running)
	uploads, backups := web.NewQueue(uploadsAtOnce, mostWaiting), web.NewQueue(backupsAtOnce, mostWaiting)
	files := web.NewQueue(filesAtOnce, mostWaiting)
	ownCatalog, readers := web.Or(web.NamedNode, web.Granted(web.Catalogs)), web.Granted(web.Read)

	v3 := func(method, path string, allow web.Rule, rate web.RateClass, queue *web.Queue, maxBody int64, handle v3Handler) {
		mux.Handle(web.Route{
			Pattern: method + " /puppet/v3/" + path, Allow: allow, Rate: rate, Queue: queue, MaxBody: maxBody,
			Fail: failInJSON, Handle: versioned(handle.serve),
		})
	}
	v3("POST", "catalog/{name}", ownCatalog, web.CheckInRate, catalogs, largestFacts, a.catalog)
	v3("GET", "catalog/{name}", ownCatalog, web.CheckInRate, catalogs, 0, a.catalog)
	v3("GET", "node/{name}", ownCatalog, web.CheckInRate, catalogs, 0, a.node)
	v3("PUT", "facts/{name}", ownCatalog, web.CheckInRate, catalogs, largestFacts, a.putFacts)
	v3("GET", "facts/{name}", web.Or(web.NamedNode, readers), web.ReadRate, uploads, 0, a.getFacts)
	v3("PUT", "report/{name}", web.NamedNode, web.CheckInRate, uploads, largestReport, a.putReport)
	for _, method := range []string{"GET", "POST"} {
		v3(method, "file_metadata/{path...}", web.AnyCertificate, web.ReadRate, files, 0, a.fileMetadata)
		v3(method, "file_metadatas/{path...}", web.AnyCertificate, web.ReadRate, files, 0, a.fileListing)
		v3(method, "file_content/{path...}", web.AnyCertificate, web.ReadRate, files, 0, a.fileContent)
	}
	v3("GET", "static_file_content/{path...}", web.AnyCertificate, web.ReadRate, files, 0, a.staticContent)
	v3("GET", "file_bucket_file/{path...}", web.AnyCertificate, web.ReadRate, backups, 0, a.getBackup)
	v3("HEAD", "file_bucket_file/{path...}", web.AnyCertificate, web.ReadRate, files, 0, a.hasBackup)
	v3("PUT", "file_bucket_file/{path...}", web.AnyCertificate, web.BackupRate, backups, largestBackup, a.putBackup)
	v3("GET", "environments", web.AnyCertificate, web.ReadRate, files, 0, a.listEnvironments)
	v3("GET", "environment_classes", readers, web.ReadRate, files, 0, a.listClasses)
	v3("GET", "environment_modules", readers, web.ReadRate, files, 0, a.listModules)

	mux.Handle(
		web.Route{Pattern: "POST /puppet/v4/catalog", Allow: web.Granted(web.Catalogs), Queue: catalogs, MaxBody: largestFacts, Handle: versioned(a.catalogV4)},
		web.Route{Pattern: "DELETE /puppet-admin-api/v1/environment-cache", Allow: web.Granted(web.Deploy | web.FlushCache), Handle: versioned(a.flushCache)},
		web.Route{Pattern: "GET /status/v1/simple", Allow: web.Anyone, Handle: versioned(a.simpleStatus)},
		web.Route{Pattern: "GET /status/v1/simple/{service}", Allow: web.Anyone, Handle: versioned(a.simpleStatus)},
		web.Route{Pattern: "GET /status/v1/services", Allow: web.Anyone, Handle: versioned(a.serviceStatus)},
		web.Route{Pattern: "GET /status/v1/services/{service}", Allow: web.Anyone, Handle: versioned(a.serviceStatus)},
	)
}

// versioned adds Puppet's header, and gives the errors of the core and the file server their statuses.
func versioned(handle web.Handler) web.Handler {
	return func(w http.ResponseWriter, r *web.Request) error {
		w.Header().Set("X-Puppet-Version", compiler.PuppetVersion)
		return WithStatus(handle(w, r))
	}
}
