package store_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"bunraku/events/bus"
	"bunraku/events/store"
	"bunraku/events/storetest"
)

// externalNATS runs a server as a site might, and returns how to reach it and its folder.
func externalNATS(t *testing.T, syncs bool, changes ...func(*server.Options)) (bus.External, string) {
	application, system, folder := server.NewAccount("APP"), server.NewAccount("SYS"), t.TempDir()
	options := &server.Options{
		MaxPayload: 8 << 20,
		Host:       "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, JetStream: true, StoreDir: folder, SyncAlways: syncs,
		Accounts: []*server.Account{application, system}, SystemAccount: "SYS",
		Users: []*server.User{{Username: "app", Password: "a", Account: application}, {Username: "sys", Password: "s", Account: system}},
	}
	for _, change := range changes {
		change(options)
	}
	running := must(server.NewServer(options))
	running.Start()
	t.Cleanup(func() { running.Shutdown(); running.WaitForShutdown() })
	if !running.ReadyForConnections(time.Minute) {
		t.Fatal("NATS did not start")
	}
	check(must(running.LookupAccount("APP")).EnableJetStream(nil, nil))
	return bus.External{URL: fmt.Sprint("nats://app:a@", running.Addr()), SystemURL: fmt.Sprint("nats://sys:s@", running.Addr())}, folder
}

func TestHistoryMovesToAnExternalNATS(t *testing.T) {
	external, folder := externalNATS(t, true)
	data := filled(t, 5)
	s := storetest.With(t, store.Options{Data: data, External: external})
	worker := must(store.Attach(t.Context(), store.Options{External: external, KeyFile: data + "/store.key"}))
	defer worker.Close()
	fill(t, worker, 2)
	if summary := must(s.Check(t.Context())); summary.End.Sequence != 7 {
		t.Errorf("the store has %v", summary)
	}
	requireNoSecret(t, folder)

	if err := refusal(t, store.Options{Data: t.TempDir(), External: external}); !strings.Contains(err.Error(), "another Bunraku server") {
		t.Errorf("a second server got %v", err)
	}
	check(s.Close())
	if err := refusal(t, store.Options{Data: data}); !strings.Contains(err.Error(), "--nats") {
		t.Errorf("a start without the flags gave %v", err)
	}
}

func TestExternalNATSMustSync(t *testing.T) {
	external, _ := externalNATS(t, false)
	data := filled(t, 1)
	for want, external := range map[string]bus.External{
		"sync_interval: always": external,
		"--nats-system":         {URL: external.URL},
		"system account":        {URL: external.URL, SystemURL: external.URL},
	} {
		if err := refusal(t, store.Options{Data: data, External: external}); !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	if head := must(storetest.Open(t, data).Log.Head(t.Context())); head != 1 {
		t.Errorf("after the refusals, the log has %d events", head)
	}
}

func TestExternalNATSMustTakeTheLargestEvent(t *testing.T) {
	external, _ := externalNATS(t, true, func(options *server.Options) { options.MaxPayload = 1 << 20 })
	if err := refusal(t, store.Options{Data: t.TempDir(), External: external}); !strings.Contains(err.Error(), "max_payload: 8MB") {
		t.Errorf("got %v", err)
	}
}

func TestExternalNATSAtItsStorageLimitIsUnhealthy(t *testing.T) {
	external, _ := externalNATS(t, true, func(options *server.Options) { options.JetStreamMaxStore = 4 << 20 })
	s := storetest.With(t, store.Options{Data: t.TempDir(), External: external})
	check(s.CheckHealth(t.Context()))
	var err error
	for seed := byte(1); err == nil && seed < 100; seed++ {
		_, err = s.Blobs.Put(t.Context(), noise(seed, 500<<10))
	}
	if s.CheckHealth(t.Context()) == nil {
		t.Errorf("the store is healthy after Put returned %v", err)
	}

	t.Log("it recovers without any write from a node")
	if dropped := must(s.Retain(t.Context(), time.Now().Add(48*time.Hour), time.Hour)); dropped.Blobs == 0 {
		t.Fatal("retention freed nothing")
	}
	if err := s.CheckHealth(t.Context()); err != nil {
		t.Errorf("after retention: %v", err)
	}
}
