package ruby_test

import (
	"testing"

	"bunraku/agent/agenttest"
)

// A note is a file in $dir. Its provider works only once $dir/tool is there.
const (
	noteType = `Puppet::Type.newtype(:note) do
  ensurable
  newparam(:name, namevar: true)
  newproperty(:text)
  autorequire(:file) { '$dir/notes' }
  def refresh
    notice "refreshed #{self[:name]}"
  end
end`
	noteProvider = `Puppet::Type.type(:note).provide(:plain) do
  confine exists: '$dir/tool'
  mk_resource_methods
  def self.instances
    Dir['$dir/notes/*'].map { |path| new(name: File.basename(path), ensure: :present, text: File.read(path)) }
  end
  def self.prefetch(resources)
    instances.each { |found| resources[found.name]&.provider = found }
  end
  def exists?; @property_hash[:ensure] == :present; end
  def create; @property_hash = { ensure: :present, text: resource[:text] }; end
  def destroy; @property_hash[:ensure] = :absent; end
  def flush
    puts 'noise on the standard output'
    raise 'out of ink' if resource[:text] == 'fail'
    exists? ? File.write("$dir/notes/#{resource[:name]}", text) : File.delete("$dir/notes/#{resource[:name]}")
  end
end`
	// joined works as concat does; filler as datacat does.
	joinedType = `Puppet::Type.newtype(:joined) do
  newparam(:path, namevar: true)
  def generate
    [Puppet::Type.type(:file).new(path: self[:path], ensure: :file)]
  end
  def eval_generate
    file = catalog.resource(:file, self[:path])
    file[:content] = catalog.resources.select { |each| each.type == :note }.map { |note| note[:text] }.join(',')
    [file]
  end
end`
	fillerType = `Puppet::Type.newtype(:filler) do
  newparam(:name, namevar: true)
  newproperty(:text) do
    def retrieve
      resource.catalog.resource(:file, resource[:name])[:content] = should
    end
  end
end`
)

func withTypes(t *testing.T) *agenttest.Host {
	host := agenttest.New(t).WithRuby()
	host.Module("m/lib/puppet/type/note.rb", noteType)
	host.Module("m/lib/puppet/provider/note/plain.rb", noteProvider)
	host.Module("m/lib/puppet/type/joined.rb", joinedType)
	host.Module("m/lib/puppet/type/filler.rb", fillerType)
	return host
}

func TestRubyAndGoShareOneGraph(t *testing.T) {
	host := withTypes(t)
	host.Write("conf/stray", "")
	host.Converge(`
		note { 'a': ensure => present, text => Deferred('upcase', ['one']), subscribe => File["${dir}/filled"] } ~> exec { '/bin/true': refreshonly => true }
		file { ["${dir}/notes", "${dir}/tool"]: ensure => directory }
		filler { "${dir}/filled": text => 'by Ruby' } -> file { "${dir}/filled": ensure => file }
		file { "${dir}/conf": recurse => true, purge => true }
		file { "${dir}/timed": source => "${dir}/filled", checksum => mtime, require => File["${dir}/filled"] }
		note { 'b': ensure => present, text => 'two' } -> joined { "${dir}/conf/all": require => Note[a] } ~> exec { "/bin/cp ${dir}/conf/all ${dir}/copy": refreshonly => true }`,
		"Note[a] ensure", "Note[a] refresh", "Note[b] ensure", "Exec[/bin/true] refresh", "File[$dir/notes] ensure", "File[$dir/tool] ensure",
		"File[$dir/filled] ensure", "File[$dir/timed] ensure", "File[$dir/conf/stray] ensure", "File[$dir/conf/all] ensure", "Exec[/bin/cp $dir/conf/all $dir/copy] refresh")
	host.Expect("notes/ 755", "notes/a 644 ONE", "notes/b 644 two", "tool/ 755", "filled 644 by Ruby", "timed 644 by Ruby",
		"conf/ 755", "conf/all 644 ONE,two", "copy 644 ONE,two")
}

func TestRubyFailuresNoopAndPurging(t *testing.T) {
	host := withTypes(t)
	host.Write("tool", "", "notes/stray", "", "notes/old", "old")
	host.Module("m/lib/puppet/type/stuck.rb", `Puppet::Type.newtype(:stuck) { newparam(:name); ensurable }; Puppet::Type.type(:stuck).provide(:none) { confine true: false }`)
	host.Apply(`
		resources { 'note': purge => true }
		note { 'old': text => Sensitive('new'), noop => true }
		note { 'bad': ensure => present, text => 'fail' } -> notify { 'after': }
		stuck { 's': } -> notify { 'never': }`).
		Expect("Note[stray] ensure", "Note[old] text noop", "Note[bad] ensure", "Note[bad] resource_error failure", "Notify[after] skipped",
			"Stuck[s] resource_error failure", "Notify[never] skipped").
		Says("out of ink", "no provider for it works", "should be [redacted]")
}

func TestAValueThatRubyRefusesChangesNothing(t *testing.T) {
	withTypes(t).Apply(`notify { 'first': } note { 'a': ensure => sideways }`).Refused("sideways", "present, absent")
}

func TestFactsAndDeferredFunctions(t *testing.T) {
	host := agenttest.New(t).WithRuby()
	host.Facts(`{"site": "ams"}`)
	host.Module("m/lib/facter/rack.rb", `Facter.add(:rack) { setcode { { place: "#{Facter.value(:site)}-#{Facter.value(:kernel)}" } } }`)
	host.Module("m/lib/facter/broken.rb", `Facter.add(:broken) { setcode { raise 'no such device' } }`)
	host.Module("m/lib/puppet/functions/m/secret.rb", `Puppet::Functions.create_function(:'m::secret', Puppet::Functions::InternalFunction) do
  dispatch(:secret) { scope_param; param 'Sensitive', :name }
  def secret(scope, name)
    Puppet::Pops::Types::PSensitiveType::Sensitive.new("#{name.unwrap}@#{scope['facts']['site']}")
  end
end`)
	host.Apply(`
		file { "${dir}/rack": content => $facts['rack']['place'] }
		file { "${dir}/secret": content => Deferred('m::secret', [Sensitive('key')]) }`).
		Expect("File[$dir/rack] ensure", "File[$dir/secret] ensure").Says("no such device", "changed [redacted] to [redacted]")
	host.Expect("rack 644 ams-Linux", "secret 644 key@ams")
}

func TestAParameterThatGoLacksIsNeverIgnored(t *testing.T) {
	host := agenttest.New(t)
	host.Apply(`file { "${dir}/a": content => '', audit => mode }`).Refused("Ruby")
	host.Expect()
}
