package ruby_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"bunraku/compiler/inputs"
	"bunraku/compiler/ruby"
)

// branching asks other questions for each value of the fact n.way.
const branching = `<%= @facts['n']['id'] %> <%= case @facts['n']['way']
  when 0 then @facts['a']['x']
  when 1 then @facts['b'].keys.join + @facts['a']['y']
  when 2 then @facts['b'].map { |_, disk| disk['size'] }.join + scope['::top']
  when 3 then scope.call_function('upcase', [@facts['a']['x']]) + @facts['a'].fetch('none', '-')
  else scope['later'].class.to_s + scope.compiler.topscope['top']
end %>`

func branchingFacts(id, way int) string {
	return fmt.Sprintf(`{"n": {"id": %d, "way": %d}, "a": {"x": "x%[1]d", "y": "y"}, "b": {"sda": {"size": 1, "free": 2}}, "top": "t"}`, id, way)
}

func TestWhatWasSentAheadAndNotUsedIsNotRead(t *testing.T) {
	content := files{"modules/m/templates/t.erb": branching}
	code := "$later = Integer(Timestamp().strftime('%s')) + 60\n" + show("template('m/t.erb')")
	observe := func(s *site, id, way int) []string {
		o := s.compileIn(inputs.Alone{}, code, branchingFacts(id, way))
		return append(paths(o.Reads().Facts, ""), fmt.Sprint(o.message, o.err, len(o.Reads().Calls)))
	}
	var fresh [5][]string
	for way := range fresh {
		fresh[way] = observe(newSite(t, shared, content), 1_000_000, way)
	}
	if slices.Equal(fresh[0], fresh[1]) || !strings.HasSuffix(fresh[0][len(fresh[0])-1], "<nil> 0") {
		t.Fatalf("the ways should differ, and the first should not read the clock: %v", fresh)
	}
	s, id := newSite(t, shared, content), 1_000_000
	rapid.Check(t, func(t *rapid.T) {
		way := rapid.IntRange(0, len(fresh)-1).Draw(t, "way")
		id++ // so that no call is remembered
		got := strings.ReplaceAll(strings.Join(observe(s, id, way), "\n"), fmt.Sprint(id), "1000000")
		if diff := cmp.Diff(strings.Join(fresh[way], "\n"), got); diff != "" {
			t.Fatalf("way %d differs from a first compile (-want +got):\n%s", way, diff)
		}
	})
}

func TestAHangDependsOnWhatWasSentAhead(t *testing.T) {
	c := newCompiler(t, ruby.Options{Timeout: 3 * time.Second})
	s := newSite(t, c, files{"modules/m/templates/t.erb": `<%= @facts['n']['id'] %><% nil while @facts['n']['way'] == 1 %>`})
	s.expect(show("template('m/t.erb')"), branchingFacts(1, 0), "1")
	o := s.compileIn(inputs.Alone{}, show("template('m/t.erb')"), branchingFacts(2, 1))
	if read := paths(o.Reads().Facts, ""); o.err == nil || !slices.Contains(read, "n.way") {
		t.Errorf("got the error %v, having read %v", o.err, read)
	}
}
