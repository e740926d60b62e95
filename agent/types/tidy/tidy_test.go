package tidy_test

import (
	"os"
	"testing"
	"time"

	"bunraku/agent/agenttest"
)

func TestTidy(t *testing.T) {
	host := agenttest.New(t)
	host.Write("t/old.log", "", "t/new.log", "", "t/old.txt", "", "t/large.log", "12345", "t/managed.log", "", "t/a/b/deep.log", "")
	for _, name := range []string{"t/old.log", "t/old.txt", "t/managed.log", "t/a/b/deep.log"} {
		if err := os.Chtimes(host.Path(name), time.Time{}, time.Now().Add(-49*time.Hour)); err != nil {
			t.Fatal(err)
		}
	}
	host.Converge(`
		tidy { "${dir}/t": recurse => 2, matches => ['*.log'], age => '2days', size => '5b', type => mtime, notify => Exec['/bin/true'] }
		exec { '/bin/true': refreshonly => true }
		file { "${dir}/t/managed.log": }`, "File[$dir/t/old.log] ensure", "File[$dir/t/large.log] ensure", "Exec[/bin/true] refresh")
}

func TestOnlyFoldersThatEndUpEmptyAreRemoved(t *testing.T) {
	host := agenttest.New(t)
	host.Write("t/tmp1/tmp2", "", "t/tmp3/kept", "")
	host.Converge(`tidy { "${dir}/t": recurse => true, rmdirs => true, matches => 'tmp*' }`, "File[$dir/t/tmp1/tmp2] ensure", "File[$dir/t/tmp1] ensure")
	host.Expect("t/ 755", "t/tmp3/ 755", "t/tmp3/kept 644")
}

func TestABadAgeRemovesNothing(t *testing.T) {
	host := agenttest.New(t)
	host.Write("t/a", "")
	host.Apply(`tidy { "${dir}/t": recurse => true, age => '1y' }`).Refused("s, m, h, d, w")
	host.Apply(`tidy { "${dir}/t": recurse => true, age => Deferred('join', [['1', 'w']]) }`).Expect()
}
