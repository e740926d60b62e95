package ruby

import (
	"strings"

	"bunraku/events/value"
)

// Store holds what Ruby keeps for the length of one compile, such as a Hiera
// backend's cache. As Ruby has to ask for it, a call that uses it is remembered
// by what it found. The zero value is ready.
type Store struct {
	keys  value.Array
	slots map[string]slot
}

// slot is a stored value, as the answer to whoever asks for it.
type slot struct {
	answer      answer
	holdsObject bool
	// isSecret is set if the call that stored it had read a secret.
	isSecret bool
}

// storeOwner names one of a session's stores.
type storeOwner struct {
	kind  string
	scope Host
}

func (c *call) store(kind string) *Store {
	owner := storeOwner{kind: kind}
	switch kind {
	case "lookup":
		return c.lookup.Store()
	case "scope":
		owner.scope = c.host
	}
	s := c.session
	if s.stores[owner] == nil {
		if s.stores == nil {
			s.stores = map[storeOwner]*Store{}
		}
		s.stores[owner] = &Store{}
	}
	return s.stores[owner]
}

func slotKey(key value.Value) string {
	if text, ok := key.(value.String); ok {
		return "'" + string(text)
	}
	return string(value.AppendIdentity(nil, key))
}

var emptySlot = []byte(`["answer",[]]`)

// slotAnswer takes the store's kind and a key.
func (c *call) slotAnswer(f fields) answer {
	held, filled := c.store(f.text(0)).slots[slotKey(f.at(1))]
	if !filled {
		return answerOf(emptySlot)
	}
	c.holdsObject = c.holdsObject || held.holdsObject
	if held.isSecret {
		// An array of secret size has no placeholder, so all that the call makes of it is secret.
		held.answer.value = c.session.secrets.Conceal(value.Array{})
	}
	return held.answer
}

// consultStore takes the store's kind, a key, and to store, the value's wire form as text.
func (c *call) consultStore(word string, f fields) value.Value {
	store, key := c.store(f.text(0)), slotKey(f.at(1))
	_, filled := store.slots[key]
	switch word {
	case "slot_filled":
		return value.Bool(filled)
	case "slot_keys":
		return append(value.Array{}, store.keys...)
	}
	if store.slots == nil {
		store.slots = map[string]slot{}
	}
	if !filled {
		store.keys = append(store.keys, f.at(1))
	}
	held := slot{answerOf([]byte(`["answer",[` + f.text(2) + `]]`)), strings.Contains(f.text(2), tagOpening+`"object"`), c.hasReadSecret()}
	store.slots[key] = held
	c.holdsObject = c.holdsObject || held.holdsObject
	return value.Undef
}
