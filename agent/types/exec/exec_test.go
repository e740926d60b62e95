package exec_test

import (
	"testing"

	"bunraku/agent/agenttest"
)

func TestChecks(t *testing.T) {
	agenttest.New(t).Apply(`
		Exec { path => '/usr/bin:/bin', command => 'true' }
		exec {
		  'created': creates => ["${dir}/no", $dir];
		  'not created': creates => "${dir}/no";
		  'all succeed': onlyif => ['true', ['test', 'a b', '=', 'a b']];
		  'one fails': onlyif => ['true', 'false'];
		  'all fail': unless => ['false', 'false'];
		  'one succeeds': unless => ['false', 'true'];
		  'missing tool': unless => 'true && no-such-tool';
		}`).Expect("Exec[not created] returns", "Exec[all succeed] returns", "Exec[all fail] returns", "Exec[missing tool] resource_error failure")
}

func TestTheCommandsSurroundings(t *testing.T) {
	t.Setenv("HOME", "/root")
	agenttest.New(t).Apply(`
		exec { 'shell': command => 'echo "$(id -un):$(id -g) $(umask) $PWD $A $PATH [$HOME]"', provider => shell, logoutput => true,
		  user => nobody, group => 1, umask => '027', cwd => '/usr', environment => ['A=b=c'], path => ['/usr/bin', '/bin'] }
		exec { 'array': command => ['/bin/echo', '$(no shell);'], logoutput => true }`).
		Expect("Exec[shell] returns", "Exec[array] returns").Says("nobody:1 0027 /usr b=c /usr/bin:/bin []", "$(no shell);")
}

func TestOutcomes(t *testing.T) {
	host := agenttest.New(t)
	host.Apply(`
		Exec { provider => shell }
		exec {
		  'exit 3': returns => [2, '3'];
		  'echo why; exit 1': ;
		  'third try': command => "echo -n x >> ${dir}/tries; grep -q xxx ${dir}/tries", tries => 5;
		  'sleep 600': timeout => 0.1;
		}`).
		Expect("Exec[exit 3] returns", "Exec[echo why; exit 1] returns failure", "Exec[third try] returns", "Exec[sleep 600] returns failure").
		Says("]: why\n", "returned 1 instead of one of [0]", "longer than its timeout")
	host.Expect("tries 644 xxx")
}

func TestRefreshHeedsTheChecksAndItsOwnCommand(t *testing.T) {
	host := agenttest.New(t)
	host.Apply(`
		Exec { provider => shell, subscribe => Notify[n], refreshonly => true, cwd => $dir }
		notify { 'n': }
		exec { 'touch blocked': unless => 'true'; 'touch usual': refresh => 'touch special' }`)
	host.Expect("special 644")
}

func TestACommandMustBeFindable(t *testing.T) {
	agenttest.New(t).Apply(`exec { 'true': }`).Refused(`"true" is not an absolute path`)
}
