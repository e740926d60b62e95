package store

import (
	"cmp"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"bunraku/events/atomicfile"
	"bunraku/events/bus"
	"bunraku/events/journal"
	"bunraku/events/vault"
)

// Format is the version of the data folder's layout and of all that is stored in it.
const Format = 1

// What the store keeps in a data folder.
const (
	identityFile  = "store.json"
	keyFile       = "store.key"
	lockFile      = "store.lock"
	markFile      = "store.mark"
	reserveFile   = "store.reserve"
	exclusiveFile = "store.exclusive"
	streamsFolder = "streams"
	// replicaFolder is apart from streamsFolder, whose streams a member would delete.
	replicaFolder = "replica"
	movingFile    = "moving.backup"
)

// Mode is where a data folder's streams are kept.
type Mode string

// The modes. A single server can move to either of the others.
const (
	Single     Mode = "single"
	Member     Mode = "member"
	OnExternal Mode = "external"
)

// identity is what a data folder says of itself, in the clear.
type identity struct {
	Format int  `json:"format"`
	Mode   Mode `json:"mode"`
	// Key is the fingerprint of the store's key.
	Key     string       `json:"key"`
	Cluster *bus.Cluster `json:"cluster,omitzero"`
	// Moving is set while the history is in movingFile.
	Moving bool `json:"moving,omitzero"`
	// Loading is set once the move has begun to make streams.
	Loading bool `json:"loading,omitzero"`
}

// Errors of opening.
var (
	ErrInUse   = errors.New("another process is using the data folder")
	ErrNoStore = errors.New("there is no store")
)

// folder is a data folder that this process holds.
type folder struct {
	path, keyPath string
	lock          *os.File
	key           *vault.Key
	identity

	// reservedBytes is the space that reserveFile takes.
	reservedBytes atomic.Int64
	reserveMutex  sync.Mutex
}

// KeyPath returns where a store's key is kept.
func (o Options) KeyPath() string { return cmp.Or(o.KeyFile, filepath.Join(o.Data, keyFile)) }

// wanted returns the mode that the options ask for. Single is also what a member's ask for.
func (o Options) wanted() (identity, error) {
	cluster, err := o.cluster()
	switch {
	case cluster != nil && o.External.URL != "":
		return identity{}, errors.New("--join and --nats exclude each other")
	case cluster != nil:
		return identity{Mode: Member, Cluster: cluster}, nil
	case o.External.URL != "":
		return identity{Mode: OnExternal}, nil
	}
	return identity{Mode: Single}, err
}

// CheckOwner refuses a data folder that belongs to another user. Root could write
// there, and the server would then fail on root's files.
func CheckOwner(path string) error {
	var status unix.Stat_t
	if unix.Stat(path, &status) == nil && status.Uid != 0 && int(status.Uid) != os.Geteuid() {
		return fmt.Errorf("%s belongs to user %d, who could not use files that this process made: run as that user", path, status.Uid)
	}
	return nil
}

func lockFolder(path string) (*folder, error) {
	if path == "" {
		return nil, errors.New("no data folder is named")
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	f := &folder{path: path}
	var status unix.Stat_t
	var err error
	if f.lock, err = os.OpenFile(f.file(lockFile), os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return nil, err
	}
	if err = unix.FcntlFlock(f.lock.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}); errors.Is(err, unix.EAGAIN) {
		err = fmt.Errorf("%w %s", ErrInUse, path)
	} else if unix.Stat(f.file(identityFile), &status) == nil && int(status.Uid) != os.Geteuid() {
		err = fmt.Errorf("the store in %s belongs to user %d, who could not use files that this process made: run as that user", path, status.Uid)
	}
	if err != nil {
		return nil, errors.Join(err, f.lock.Close())
	}
	return f, nil
}

// openFolder locks a data folder, and sets it up if it holds no store.
func openFolder(options Options) (*folder, error) {
	wanted, err := options.wanted()
	if err != nil {
		return nil, err
	}
	f, err := lockFolder(options.Data)
	if err != nil {
		return nil, err
	}
	if err = f.identify(options.KeyPath()); errors.Is(err, ErrNoStore) {
		err = f.create(options, wanted)
	}
	if err == nil {
		err = f.suits(options, wanted)
	}
	if err == nil && !options.Scratch && f.Mode != OnExternal {
		err = f.adjustReserveFile()
	}
	if err != nil {
		return nil, errors.Join(err, f.lock.Close())
	}
	return f, nil
}

func (f *folder) file(name string) string { return filepath.Join(f.path, name) }

// streams returns the folder for JetStream, or nothing if it runs elsewhere.
func (f *folder) streams() string {
	switch f.Mode {
	case Member:
		return f.file(replicaFolder)
	case OnExternal:
		return ""
	}
	return f.file(streamsFolder)
}

// private lists what no snapshot may include. Code may be kept in the data folder, so that is not listed whole.
func (f *folder) private() []string {
	if f == nil {
		return nil
	}
	paths := []string{f.keyPath}
	for _, name := range []string{identityFile, lockFile, markFile, reserveFile, exclusiveFile, streamsFolder, replicaFolder} {
		paths = append(paths, f.file(name))
	}
	return paths
}

func readIdentity(data string) (found identity, err error) {
	path := filepath.Join(data, identityFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return found, fmt.Errorf("%w in %s", ErrNoStore, data)
	} else if err != nil {
		return found, err
	}
	// The format comes first, and is known even if the rest has changed its shape.
	if err := json.Unmarshal(text, &found); found.Format > Format {
		return found, fmt.Errorf("%s has format %d, and this release reads up to %d: upgrade this binary", data, found.Format, Format)
	} else if err != nil {
		return found, fmt.Errorf("%s: %w", path, err)
	}
	return found, nil
}

func (f *folder) identify(keyPath string) (err error) {
	f.keyPath = keyPath
	if f.identity, err = readIdentity(f.path); err != nil {
		return err
	}
	if f.key, err = vault.ReadKey(keyPath); err != nil {
		return fmt.Errorf("%s is encrypted, and its key cannot be read; name it with --store-key: %w", f.path, err)
	}
	if f.key.Fingerprint() != f.Key {
		return fmt.Errorf("%s holds %s, but %s is encrypted under key %s", keyPath, f.key, f.path, f.Key)
	}
	return nil
}

func (f *folder) suits(options Options, wanted identity) error {
	switch {
	case options.Join != nil && options.Join.Key.Fingerprint() != f.Key:
		return fmt.Errorf("%s holds another store than the invitation's: join with an empty data folder", f.path)
	case f.Mode == Member && wanted.Mode == Member && !reflect.DeepEqual(f.Cluster, wanted.Cluster):
		return fmt.Errorf("%s is that of %s in the cluster %v", f.path, f.Cluster.Members[f.Cluster.Self], f.Cluster.Members)
	case f.Mode == Member && options.BusListen == "":
		return fmt.Errorf("%s is a cluster member's, and is read only by way of a running member, or a backup from one", f.path)
	case f.Mode == OnExternal && wanted.Mode != OnExternal:
		return fmt.Errorf("the log of %s is on an external NATS, and is read only by way of a server with --nats, or a backup from one", f.path)
	case f.Mode != wanted.Mode && wanted.Mode != Single:
		return fmt.Errorf("%s has the mode %s, and cannot become %s: restore a backup into an empty folder first", f.path, f.Mode, wanted.Mode)
	}
	return nil
}

// create writes the identity last, so that a crash before it leaves no store.
func (f *folder) create(options Options, wanted identity) (err error) {
	for _, name := range []string{streamsFolder, replicaFolder} {
		if _, err := os.Stat(f.file(name)); err == nil {
			return fmt.Errorf("%s holds a log but has lost %s: restore a backup into an empty folder", f.path, identityFile)
		}
	}
	if f.key, err = vault.ReadKey(f.keyPath); errors.Is(err, fs.ErrNotExist) {
		if f.key = vault.NewKey(); options.Join != nil {
			f.key = options.Join.Key
		}
		err = atomicfile.Write(f.keyPath, f.key.Export(), 0o600)
	}
	if err != nil {
		return err
	}
	f.identity = identity{Format: Format, Mode: wanted.Mode, Cluster: wanted.Cluster, Key: f.key.Fingerprint()}
	if err := f.suits(options, wanted); err != nil {
		return err
	}
	if err := errors.Join(journal.CreateMark(f.file(markFile)), f.markExclusive()); err != nil {
		return err
	}
	return f.save()
}

func (f *folder) save() error {
	text, err := json.Marshal(f.identity)
	if err != nil {
		return err
	}
	return atomicfile.Write(f.file(identityFile), append(text, '\n'), 0o600)
}
