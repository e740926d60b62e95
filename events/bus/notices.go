package bus

import (
	"encoding/json/v2"

	"github.com/nats-io/nats.go"

	"bunraku/events"
)

// Announce tells a node's subscribers, on any member, of a catalog.
func (b *Bus) Announce(certname string, notice events.Notice) error {
	text, err := json.Marshal(notice)
	if err != nil {
		return err
	}
	return b.conn.Publish(events.CatalogSubject(certname), text)
}

// Watch subscribes to a node's catalog subject until stop is called. A reader
// that lags far behind loses the oldest notices.
func (b *Bus) Watch(certname string) (notices <-chan events.Notice, stop func(), err error) {
	received := make(chan events.Notice, 64)
	subscription, err := b.conn.Subscribe(events.CatalogSubject(certname), func(message *nats.Msg) {
		var notice events.Notice
		if json.Unmarshal(message.Data, &notice) != nil {
			return
		}
		for {
			select {
			case received <- notice:
				return
			default:
			}
			select {
			case <-received:
			default:
			}
		}
	})
	if err != nil {
		return nil, nil, err
	}
	stop = func() { _ = subscription.Unsubscribe() } // It fails only if the subscription has ended.
	if err := b.conn.Flush(); err != nil {
		stop()
		return nil, nil, err
	}
	return received, stop, nil
}

// HasSubscriber reports whether anyone, on any member, hears a node's catalog subject.
func (b *Bus) HasSubscriber(certname string) bool {
	return b.server != nil && b.server.GlobalAccount().SubscriptionInterest(events.CatalogSubject(certname))
}
