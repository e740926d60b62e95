// Package vault holds the store's key, and derives from it all that encrypts,
// seals and authenticates.
package vault

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"strings"
)

const (
	keySize  = 32
	saltSize = 24
	// A key file is its label, its version and the digits.
	fileLabel   = "bunraku-key"
	fileVersion = 1
)

// Key is the one secret of a store. Members and workers of a cluster share it.
type Key struct{ secret [keySize]byte }

// NewKey returns a random key.
func NewKey() *Key {
	var key Key
	rand.Read(key.secret[:])
	return &key
}

// ReadKey reads a key file.
func ReadKey(path string) (*Key, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	key, err := ParseKey(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return key, nil
}

// ParseKey is the reverse of Key.Export. It also takes the digits alone, as `openssl rand -hex 32` prints them.
func ParseKey(text []byte) (*Key, error) {
	digits := strings.TrimSpace(strings.TrimPrefix(string(text), "\uFEFF"))
	if strings.HasPrefix(digits, fileLabel) {
		var version int
		_, _ = fmt.Sscanf(digits, fileLabel+" %d %s", &version, &digits) // What does not fit is no key, below.
		if version > fileVersion {
			return nil, fmt.Errorf("the key has format %d, and this release reads up to %d: upgrade this binary", version, fileVersion)
		}
	}
	secret, err := hex.DecodeString(digits)
	if err != nil || len(secret) != keySize {
		return nil, fmt.Errorf("a store key has %d hexadecimal digits", 2*keySize)
	}
	return &Key{secret: [keySize]byte(secret)}, nil
}

// Export returns the secret as a key file holds it.
func (k *Key) Export() []byte {
	return fmt.Appendf(nil, "%s %d %x\n", fileLabel, fileVersion, k.secret)
}

// Derive returns a 32-byte secret for one purpose, which tells nothing of any other.
func (k *Key) Derive(purpose string) []byte {
	derived, err := hkdf.Expand(sha256.New, k.secret[:], "bunraku "+purpose, keySize)
	if err != nil {
		panic(err) // Only an oversized length fails.
	}
	return derived
}

// Fingerprint names the key without revealing it.
func (k *Key) Fingerprint() string { return hex.EncodeToString(k.Derive("fingerprint")[:8]) }

func (k *Key) String() string { return "key " + k.Fingerprint() }

// Encrypt hides and authenticates data. It is decrypted only for the same purpose.
func (k *Key) Encrypt(purpose string, data []byte) []byte {
	out := make([]byte, saltSize, saltSize+len(data)+aes.BlockSize)
	rand.Read(out)
	aead := k.cipher(purpose, out)
	return aead.Seal(out, make([]byte, aead.NonceSize()), data, nil)
}

// ErrDecrypt means that data was altered, or encrypted under another key or purpose.
var ErrDecrypt = errors.New("cannot be decrypted: it was altered, or belongs to another key")

// Decrypt is the reverse of Encrypt.
func (k *Key) Decrypt(purpose string, encrypted []byte) ([]byte, error) {
	if len(encrypted) < saltSize {
		return nil, ErrDecrypt
	}
	aead := k.cipher(purpose, encrypted[:saltSize])
	data, err := aead.Open(nil, make([]byte, aead.NonceSize()), encrypted[saltSize:], nil)
	if err != nil {
		return nil, ErrDecrypt
	}
	return data, nil
}

// cipher has a key of its own for each message: random nonces under one key
// would be safe for only four billion messages.
func (k *Key) cipher(purpose string, salt []byte) cipher.AEAD {
	block, err := aes.NewCipher(k.Derive("encrypt " + string(salt) + purpose))
	if err != nil {
		panic(err) // Only a wrong key size fails.
	}
	aead, err := cipher.NewGCM(block)
	if err != nil {
		panic(err) // Only a wrong block size fails.
	}
	return aead
}
