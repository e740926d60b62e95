package file_test

import (
	"encoding/json/v2"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"bunraku/agent/agenttest"
	"bunraku/agent/system"
)

// nobody is the number of a user and of a group that every Debian host has.
const nobody = 65534

func must(t *testing.T, errors ...error) {
	t.Helper()
	for _, err := range errors {
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestEveryKindReplacesEveryOther(t *testing.T) {
	kinds := []struct{ parameters, result string }{
		{"ensure => file, content => 'x'", "a 644 x"}, {"ensure => directory", "a/ 755"}, {"ensure => link, target => '/b'", "a -> /b"}, {"ensure => absent", ""},
	}
	host := agenttest.New(t)
	for _, from := range kinds {
		for _, to := range kinds {
			host.Apply(`file { "${dir}/a": force => true, ` + from.parameters + ` }`)
			var events, files []string
			if from != to {
				events = []string{"File[$dir/a] ensure"}
			}
			if to.result != "" {
				files = []string{to.result}
			}
			host.Converge(`file { "${dir}/a": force => true, `+to.parameters+` }`, events...)
			host.Expect(files...)
		}
	}
}

func TestWhatIsNotAskedForStays(t *testing.T) {
	host := agenttest.New(t)
	host.Write("kept", "old", "folder/inner", "old", "changed", "old")
	must(t, os.Chown(host.Path("changed"), nobody, nobody), os.Chmod(host.Path("changed"), 0o750|os.ModeSetuid))
	host.Converge(`
		file { "${dir}/kept": content => 'new', replace => false }
		file { "${dir}/folder": ensure => absent }
		file { "${dir}/missing": mode => '0600' }
		file { "${dir}/changed": content => 'new' }`, "File[$dir/changed] content")
	host.Apply(`file { "${dir}/folder": content => '' }`).Expect("File[$dir/folder] ensure failure").Says("force => true")
	host.Expect("kept 644 old", "folder/ 755", "folder/inner 644 old", "changed 4750 new")
	if info, err := os.Stat(host.Path("changed")); err != nil || system.Stat(info).Uid != nobody {
		t.Errorf("the owner was lost: %v", err)
	}
}

func TestAttributes(t *testing.T) {
	host := agenttest.New(t)
	host.Write("a", "", "b", "", "d/c", "")
	must(t, os.Chmod(host.Path("a"), 0o755|os.ModeSetuid), os.Symlink("b", host.Path("l")))
	host.Converge(`
		file { "${dir}/a": owner => nobody, group => 65534, mode => '4755' }
		file { "${dir}/b": mode => 'u+x,g=u,o-r' }
		file { "${dir}/d": mode => '0640' }
		file { "${dir}/d/c": mode => 'a+X,+t' }
		file { "${dir}/l": target => 'a', owner => nobody, mode => '0600' }`,
		"File[$dir/a] owner", "File[$dir/a] group", "File[$dir/b] mode", "File[$dir/d] mode", "File[$dir/d/c] mode", "File[$dir/l] target", "File[$dir/l] owner")
	host.Expect("a 4755", "b 770", "d/ 750", "d/c 1644", "l -> a")
	host.Apply(`file { "${dir}/new": content => '', owner => 'no-such-user' }`).Expect("File[$dir/new] ensure failure").Says(`"no-such-user" does not exist`)
}

func TestSources(t *testing.T) {
	host := agenttest.New(t)
	host.Module("m/files/a b.txt", "served")
	host.Write("local", "local")
	must(t, os.Chmod(host.Path("local"), 0o600))
	host.Converge(`
		file { "${dir}/a": source => ['puppet:///modules/m/missing', 'puppet:///modules/m/a b.txt'] }
		file { "${dir}/b": source => "file://${dir}/local", source_permissions => use, checksum => md5 }`,
		"File[$dir/a] ensure", "File[$dir/b] ensure")
	host.Apply(`
		file { "${dir}/a": source => 'puppet:///modules/m/missing' }
		file { "${dir}/b": source => "${dir}/a", checksum => md5, checksum_value => '00000000000000000000000000000000' }`).
		Expect("File[$dir/a] resource_error failure", "File[$dir/b] checksum_value failure")
	host.Expect("a 644 served", "b 600 local", "local 600 local")
}

func TestWebSourceCorrectsANewerLocalFile(t *testing.T) {
	var year atomic.Int32
	year.Store(2020)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		modified := time.Date(int(year.Load()), time.January, 1, 0, 0, 0, 0, time.UTC)
		http.ServeContent(w, r, "", modified, strings.NewReader(modified.Format("release 2006")))
	}))
	defer web.Close()
	host, manifest := agenttest.New(t), `file { "${dir}/a": source => '`+web.URL+`/a' }`
	for _, localContent := range []string{"package default", "local edit"} {
		host.Write("a", localContent)
		host.Converge(manifest, "File[$dir/a] content")
		host.Expect("a 644 release 2020")
	}
	year.Store(2019) // The server rolls back.
	host.Converge(manifest, "File[$dir/a] content")
	host.Expect("a 644 release 2019")
}

func TestSourcesOnTheWeb(t *testing.T) {
	var downloads atomic.Int32
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/dated":
			w.Header().Set("Last-Modified", "Mon, 02 Jan 2006 15:04:05 GMT")
		case "/summed":
			w.Header().Set("X-Checksum-Md5", "2567a5ec9705eb7ac2c984033e06189d")
		case "/corrupt":
			w.Header().Set("X-Checksum-Md5", "00000000000000000000000000000000")
		case "/missing":
			w.WriteHeader(http.StatusNotFound)
			return
		}
		if r.Method == http.MethodGet {
			downloads.Add(1)
			_, _ = io.WriteString(w, "web")
		}
	}))
	defer web.Close()
	host := agenttest.New(t)
	host.Converge(`['dated', 'summed', 'bare'].each |$name| { file { "${dir}/${name}": source => ["`+web.URL+`/missing", "`+web.URL+`/${name}"] } }`,
		"File[$dir/dated] ensure", "File[$dir/summed] ensure", "File[$dir/bare] ensure")
	if downloads.Load() != 4 {
		t.Errorf("%d downloads; only the bare source should need a second", downloads.Load())
	}
	host.Apply(`file { "${dir}/corrupt": source => '` + web.URL + `/corrupt' }`).Expect("File[$dir/corrupt] ensure failure")
	host.Expect("dated 644 web", "summed 644 web", "bare 644 web")
}

func TestRecursionAndPurge(t *testing.T) {
	host := agenttest.New(t)
	host.Module("m/files/one/a", "one")
	host.Module("m/files/one/sub/b", "one")
	host.Module("m/files/two/a", "two")
	host.Module("m/files/two/c", "two")
	host.Write("t/stray", "", "t/old/stray", "", "t/own/kept", "", "t/x.bak", "")
	host.Converge(`
		file { "${dir}/t":
		  source => ['puppet:///modules/m/one', 'puppet:///modules/m/two'], sourceselect => all,
		  recurse => true, purge => true, force => true, ignore => '*.bak', mode => '0600',
		} ~> exec { '/bin/true': refreshonly => true }
		file { "${dir}/t/own": ensure => directory }`,
		"File[$dir/t] mode", "File[$dir/t/a] ensure", "File[$dir/t/c] ensure", "File[$dir/t/sub] ensure", "File[$dir/t/sub/b] ensure",
		"File[$dir/t/stray] ensure", "File[$dir/t/old] ensure", "Exec[/bin/true] refresh")
	host.Expect("t/ 700", "t/a 600 one", "t/c 600 two", "t/sub/ 700", "t/sub/b 600 one", "t/own/ 755", "t/own/kept 644", "t/x.bak 644")
}

func TestAFileNameThatIsNotText(t *testing.T) {
	host := agenttest.New(t)
	host.Write("t/\xff/a", "")
	run := host.Apply(`file { "${dir}/t": recurse => true, mode => '0600' }`).Expect("File[$dir/t] mode", `File[$dir/t/\xff] mode`, `File[$dir/t/\xff/a] mode`)
	if _, err := json.Marshal(run.Report); err != nil {
		t.Error(err)
	}
}

func TestAMissingSourcePurgesNothing(t *testing.T) {
	host := agenttest.New(t)
	host.Write("t/precious", "")
	host.Apply(`file { "${dir}/t": source => 'puppet:///modules/m/typo', recurse => true, purge => true }`).Expect("File[$dir/t] resource_error failure")
	host.Apply(`file { "${dir}/t": recurse => true, purge => true, max_files => 1 }`).Expect("File[$dir/t] resource_error failure").Says("max_files")
	host.Expect("t/ 755", "t/precious 644")
}

func TestValidationBackupAndDiff(t *testing.T) {
	host := agenttest.New(t)
	host.ShowDiff = true
	host.Write("refused", "old\n", "odd $(name)/checked", "old\n", "bucketed", "old\n")
	host.Apply(`
		File { content => "new\n" }
		file { "${dir}/refused": validate_cmd => '/bin/grep -q valid %', backup => '.bak' }
		file { "${dir}/odd \$(name)/checked": validate_cmd => "/bin/grep -q new '%'", backup => '.bak' }
		file { "${dir}/bucketed": backup => puppet }`).
		Expect("File[$dir/refused] content failure", "File[$dir/odd $(name)/checked] content", "File[$dir/bucketed] content").Says("-old\n+new\n")
	host.Expect("refused 644 old", "odd $(name)/ 755", "odd $(name)/checked 644 new", "odd $(name)/checked.bak 644 old", "bucketed 644 new")
	kept, _ := filepath.Glob(host.Paths.Bucket + "/0/1/d/0/9/d/1/9/01d09d19*/contents")
	if len(kept) != 1 {
		t.Errorf("the bucket holds %v", kept)
	}
}

func TestAUsersLinkDoesNotRedirectAChange(t *testing.T) {
	host := agenttest.New(t)
	host.Write("root/keys", "root's", "home/own/keys", "old")
	must(t, os.Symlink("../root", host.Path("home/swapped")), os.Symlink("own", host.Path("home/honest")), os.Symlink("../root/keys", host.Path("home/last")))
	for _, name := range []string{"home", "home/own", "home/swapped", "home/honest", "home/last"} {
		must(t, os.Lchown(host.Path(name), nobody, nobody))
	}
	host.ShowDiff = true
	host.Apply(`
		file { "${dir}/home/swapped/keys": content => 'new', owner => nobody, mode => '0666' }
		file { "${dir}/home/last": links => follow, mode => '0666' }
		file { "${dir}/home/honest/keys": content => 'new' }`).
		Expect("File[$dir/home/swapped/keys] content failure", "File[$dir/home/swapped/keys] owner failure", "File[$dir/home/swapped/keys] mode failure",
			"File[$dir/home/last] mode failure", "File[$dir/home/honest/keys] content").Says("no diff: ")
	host.Expect("root/ 755", "root/keys 644 root's", "home/ 755", "home/own/ 755", "home/own/keys 644 new",
		"home/swapped -> ../root", "home/honest -> own", "home/last -> ../root/keys")
}

func TestALinkSwappedInAfterThePlanIsNotFollowed(t *testing.T) {
	host := agenttest.New(t)
	host.Write("secret", "root's", "home/a", "old")
	// The content's validation runs between the plan and the change of mode.
	host.Apply(`file { "${dir}/home/a": content => 'new', mode => '0666', validate_cmd => "/bin/ln -sf ../secret ${dir}/home/a; false %" }`).
		Expect("File[$dir/home/a] content failure", "File[$dir/home/a] mode failure")
	host.Expect("secret 644 root's", "home/ 755", "home/a -> ../secret")
}

func TestValuesThatAreNotAllowed(t *testing.T) {
	for parameters, want := range map[string]string{
		"ensure => direcotry":            "use one of: absent, present, file, directory, link",
		"mode => 644":                    "quote it",
		"mode => 'rw'":                   "use octal",
		"content => '', source => '/a'":  "only one of content, source and target",
		"recurse => remote":              "needs a source",
		"links => ignore":                "use one of: follow, manage",
		"recurse => true, purge => sure": "use one of: true, false",
	} {
		agenttest.New(t).Apply(`file { "${dir}/a": ` + parameters + ` }`).Refused(want)
	}
}
