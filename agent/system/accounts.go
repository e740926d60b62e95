package system

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// User is an entry of the password database.
type User struct {
	Name                 string
	UID, GID             int
	Comment, Home, Shell string
}

// Group is an entry of the group database.
type Group struct {
	Name    string
	GID     int
	Members []string
}

// Accounts looks up users and groups: in the files, and for what they lack
// through getent, since a static binary cannot load the host's directory
// services. It notices when the files change. The zero value is ready.
type Accounts struct {
	tables map[string]*table
}

// table is one colon-separated database, as of one version of its file.
type table struct {
	version fs.FileInfo
	rows    [][]string
	// byKey has each row under its name and its number, and what getent found.
	byKey map[string][]string
}

// rowWidth is the number of fields in the widest database, shadow.
const rowWidth = 9

func parseRows(text string) [][]string {
	var rows [][]string
	for line := range strings.Lines(text) {
		if fields := strings.Split(strings.TrimSuffix(line, "\n"), ":"); len(fields) > 2 && !strings.ContainsAny(line[:1], "#+-") {
			rows = append(rows, append(fields, make([]string, max(0, rowWidth-len(fields)))...))
		}
	}
	return rows
}

func (a *Accounts) table(database string) (*table, error) {
	path := "/etc/" + database
	version, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &table{byKey: map[string][]string{}}, nil
	} else if err != nil {
		return nil, err
	}
	if known := a.tables[database]; known != nil && SameVersion(known.version, version) {
		return known, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	loaded := &table{version: version, rows: parseRows(string(text)), byKey: map[string][]string{}}
	for _, row := range slices.Backward(loaded.rows) {
		loaded.byKey[row[0]] = row
		if database != "shadow" {
			loaded.byKey[row[2]] = row
		}
	}
	if a.tables == nil {
		a.tables = map[string]*table{}
	}
	a.tables[database] = loaded
	return loaded, nil
}

// SameVersion reports whether a file is unchanged between two looks at it.
func SameVersion(a, b fs.FileInfo) bool {
	return os.SameFile(a, b) && a.ModTime().Equal(b.ModTime()) && a.Size() == b.Size()
}

func (a *Accounts) row(ctx context.Context, database, key string) ([]string, error) {
	local, err := a.table(database)
	if err != nil {
		return nil, err
	}
	if row := local.byKey[key]; row != nil {
		return row, nil
	}
	rows, err := getent(ctx, database, "--", key)
	if len(rows) == 0 {
		return nil, err
	}
	local.byKey[key] = rows[0]
	return rows[0], nil
}

func getent(ctx context.Context, arguments ...string) ([][]string, error) {
	if Find("getent") == "" {
		return nil, nil
	}
	result, err := Command{Argv: append([]string{"getent"}, arguments...), OnlyStdout: true}.Run(ctx)
	return parseRows(result.Output), err
}

func userOf(row []string) *User {
	uid, _ := strconv.Atoi(row[2])
	gid, _ := strconv.Atoi(row[3])
	return &User{Name: row[0], UID: uid, GID: gid, Comment: row[4], Home: row[5], Shell: row[6]}
}

func groupOf(row []string) *Group {
	gid, _ := strconv.Atoi(row[2])
	return &Group{Name: row[0], GID: gid, Members: strings.FieldsFunc(row[3], func(r rune) bool { return r == ',' })}
}

// User finds a user by name or number. It returns nil if there is none.
func (a *Accounts) User(ctx context.Context, key string) (*User, error) {
	row, err := a.row(ctx, "passwd", key)
	if row == nil {
		return nil, err
	}
	return userOf(row), nil
}

// Group finds a group by name or number. It returns nil if there is none.
func (a *Accounts) Group(ctx context.Context, key string) (*Group, error) {
	row, err := a.row(ctx, "group", key)
	if row == nil {
		return nil, err
	}
	return groupOf(row), nil
}

// Shadow returns the nine fields of a user's shadow entry, empty if there is none.
func (a *Accounts) Shadow(ctx context.Context, name string) ([]string, error) {
	row, err := a.row(ctx, "shadow", name)
	if row == nil {
		row = make([]string, rowWidth)
	}
	return row, err
}

// ErrNoAccount says that a name belongs to no user or group.
var ErrNoAccount = errors.New("does not exist")

// ID returns the number of a "passwd" or "group" entry. A number stands for itself.
func (a *Accounts) ID(ctx context.Context, database, key string) (int, error) {
	if id, err := strconv.Atoi(key); err == nil {
		return id, nil
	}
	row, err := a.row(ctx, database, key)
	if err != nil {
		return 0, err
	} else if row == nil {
		return 0, fmt.Errorf("the %s %q %w", strings.Replace(database, "passwd", "user", 1), key, ErrNoAccount)
	}
	return strconv.Atoi(row[2])
}

// Name is the reverse of ID. A number without a name stands for itself.
func (a *Accounts) Name(ctx context.Context, database string, id int) string {
	if row, _ := a.row(ctx, database, strconv.Itoa(id)); row != nil {
		return row[0]
	}
	return strconv.Itoa(id)
}

// LocalUsers lists the users in the host's own file.
func (a *Accounts) LocalUsers() ([]*User, error) { return listed(a, "passwd", userOf) }

// LocalGroups lists the groups in the host's own file.
func (a *Accounts) LocalGroups() ([]*Group, error) { return listed(a, "group", groupOf) }

func listed[T any](a *Accounts, database string, parse func([]string) T) ([]T, error) {
	local, err := a.table(database)
	if err != nil {
		return nil, err
	}
	entries := make([]T, len(local.rows))
	for i, row := range local.rows {
		entries[i] = parse(row)
	}
	return entries, nil
}

// Credential is the identity of a user, a group or both; either may be "".
func (a *Accounts) Credential(ctx context.Context, userKey, groupKey string) (*syscall.Credential, error) {
	credential := &syscall.Credential{Uid: uint32(os.Geteuid()), Gid: uint32(os.Getegid()), NoSetGroups: true}
	if userKey != "" {
		user, err := a.User(ctx, userKey)
		if err != nil {
			return nil, err
		} else if user == nil {
			return nil, fmt.Errorf("the user %q %w", userKey, ErrNoAccount)
		}
		credential.Uid, credential.Gid = uint32(user.UID), uint32(user.GID)
		credential.NoSetGroups = os.Geteuid() != 0
		// id asks the directory services too.
		numbers, err := Command{Argv: []string{"id", "-G", "--", user.Name}, OnlyStdout: true}.Check(ctx)
		if err != nil {
			return nil, err
		}
		for number := range strings.FieldsSeq(numbers) {
			gid, err := strconv.ParseUint(number, 10, 32)
			if err != nil {
				return nil, fmt.Errorf("the groups of %s: %w", user.Name, err)
			}
			credential.Groups = append(credential.Groups, uint32(gid))
		}
	}
	if groupKey != "" {
		gid, err := a.ID(ctx, "group", groupKey)
		if err != nil {
			return nil, err
		}
		credential.Gid = uint32(gid)
	}
	return credential, nil
}
