package eval

import (
	"testing"

	"bunraku/compiler/modules"
	"bunraku/events/value"
)

func TestSettingsFollowPuppetConf(t *testing.T) {
	for name, v := range parsedDefaults() {
		if v == nil {
			t.Errorf("the default of %s does not parse", name)
		}
	}
	settings, err := modules.ReadSettings("/etc/site/puppet.conf", "[main]\ncertname = pm1\nruninterval = 1h\nserver_list = a,b\nnoop = true\n")
	if err != nil {
		t.Fatal(err)
	}
	class := newSettingsClass(Options{Settings: settings})
	variables := frame{layout: class.definition.translated().layout, slots: class.values}
	for name, want := range map[string]value.Value{
		"hostcert":             value.String("/etc/site/ssl/certs/pm1.pem"),
		"cacrl":                value.String("/etc/puppetlabs/puppetserver/ca/ca_crl.pem"),
		"runinterval":          value.Int(3600),
		"server_list":          value.Strings([]string{"a", "b"}),
		"noop":                 value.Bool(true),
		"storeconfigs":         value.Bool(true),
		"storeconfigs_backend": value.String("puppetdb"),
		"priority":             value.Undef,
	} {
		if got := variables.get(name); got == nil || !value.Equal(got, want) {
			t.Errorf("$settings::%s is %v, want %v", name, got, want)
		}
	}
}
