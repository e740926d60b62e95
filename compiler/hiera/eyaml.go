package hiera

import (
	"cmp"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/asn1"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/smallstep/pkcs7"

	"bunraku/compiler/taint"
	"bunraku/events/value"
)

const eyamlFunction = "eyaml_lookup_key"

var encrypted = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`ENC\[(?:(\w+),)?([a-zA-Z0-9+/ =\n]+?)\]`) })

func (q *search) fromEyaml(at *location, key string, options *value.Hash) (v value.Value, err error) {
	if at.data == nil {
		if at.data, err = q.readData("yaml_data", at.found, ""); err != nil {
			return nil, err
		}
	}
	v, found := at.data.Lookup(key)
	if !found {
		return nil, nil
	}
	in := interpolator{search: q}
	v, err = mapStrings(v, in.string, func(text string) (value.Value, error) {
		decrypted, err := q.decrypt(text, options)
		if text, _ := decrypted.(value.String); strings.Contains(string(text), "%{") {
			return in.string(string(text))
		}
		return decrypted, err
	})
	if err != nil {
		return nil, at.blame(key, err)
	}
	return v, nil
}

// decrypt replaces each ENC[...] in a text.
func (q *search) decrypt(text string, options *value.Hash) (value.Value, error) {
	if !slices.ContainsFunc(strings.Split(text, "\n"), func(line string) bool {
		_, after, _ := strings.Cut(line, "ENC[")
		return strings.Contains(after, "]")
	}) {
		return value.String(text), nil
	}
	var out strings.Builder
	var inserts []taint.Insert
	copied := 0
	for _, token := range encrypted().FindAllStringIndex(text, -1) {
		parts := encrypted().FindStringSubmatch(text[token[0]:token[1]])
		method, _ := value.Dig(options, "encrypt_method").(value.String)
		if scheme := cmp.Or(parts[1], string(method), "PKCS7"); !strings.EqualFold(scheme, "PKCS7") {
			return nil, fmt.Errorf("only PKCS7 can be decrypted, not %s", scheme)
		}
		plain, err := q.data.plaintext(keySource(options), parts[2])
		if err != nil {
			return nil, err
		}
		q.noteSecret(plain)
		out.WriteString(text[copied:token[0]])
		inserts = append(inserts, taint.Insert{Value: q.scope.Secrets().Conceal(value.String(plain)), Start: out.Len(), End: out.Len() + len(plain)})
		out.WriteString(plain)
		copied = token[1]
	}
	out.WriteString(text[copied:])
	text = chomp(out.String())
	for i := range inserts {
		inserts[i].Start, inserts[i].End = min(inserts[i].Start, len(text)), min(inserts[i].End, len(text))
	}
	return q.scope.Secrets().Concatenate(value.String(text), inserts), nil
}

func chomp(text string) string { return strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\r") }

// noteSecret reports decrypted text, in the pieces that interpolation will leave of it.
func (q *search) noteSecret(text string) {
	for rest, more := chomp(text), true; more; {
		var piece string
		if piece, _, rest, more = cutExpression(rest); piece != "" {
			q.scope.Secrets().AddText(piece)
		}
	}
}

// keySource names a level's private key: a path, or $ and a variable of the process's environment.
func keySource(options *value.Hash) string {
	if variable, ok := value.Dig(options, "pkcs7_private_key_env_var").(value.String); ok {
		return "$" + string(variable)
	}
	path, _ := value.Dig(options, "pkcs7_private_key").(value.String)
	return cmp.Or(string(path), "./keys/private_key.pkcs7.pem")
}

type privateKey struct {
	key         *rsa.PrivateKey
	fingerprint string
}

// readKey reads from this machine, never from a snapshot.
func readKey(source string) (*privateKey, error) {
	text := []byte(os.Getenv(strings.TrimPrefix(source, "$")))
	if !strings.HasPrefix(source, "$") {
		var err error
		if text, err = os.ReadFile(source); err != nil {
			return nil, fmt.Errorf("reading the eyaml private key: %w", err)
		}
	}
	var key *rsa.PrivateKey
	if block, _ := pem.Decode(text); block != nil && block.Type == "RSA PRIVATE KEY" {
		key, _ = x509.ParsePKCS1PrivateKey(block.Bytes)
	} else if block != nil {
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		key, _ = parsed.(*rsa.PrivateKey)
	}
	if key == nil {
		return nil, fmt.Errorf("%s does not hold an RSA private key in PEM form", source)
	}
	return &privateKey{key, fmt.Sprintf("sha256:%x", sha256.Sum256(x509.MarshalPKCS1PublicKey(&key.PublicKey)))}, nil
}

// key returns the key that the deploy named. A failure is not remembered: the key may yet be put in place.
func (d *Data) key(source string) (*privateKey, error) {
	if known, ok := d.keys.Load(source); ok {
		return known.(*privateKey), nil
	}
	key, err := readKey(source)
	if err != nil {
		return nil, err
	}
	if deployed := d.env.Settings.PrivateKeys[source]; deployed != "" && deployed != key.fingerprint {
		return nil, fmt.Errorf("the eyaml key %s is %s, but this code was deployed with %s; put that key back, or deploy again", source, key.fingerprint, deployed)
	}
	d.keys.Store(source, key)
	return key, nil
}

type ciphertext struct{ keySource, text string }

func (d *Data) plaintext(keySource, text string) (string, error) {
	if known, ok := d.plaintexts.Load(ciphertext{keySource, text}); ok {
		return known.(string), nil
	}
	key, err := d.key(keySource)
	if err != nil {
		return "", err
	}
	plain, err := open(text, key.key)
	if err != nil {
		return "", fmt.Errorf("it cannot be decrypted with %s: %w", keySource, err)
	}
	d.plaintexts.Store(ciphertext{keySource, text}, string(plain))
	return string(plain), nil
}

// open decrypts a PKCS7 envelope. Like eyaml, it needs no certificate: it takes the key to be the first recipient's.
func open(text string, key *rsa.PrivateKey) ([]byte, error) {
	der, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.Join(strings.Fields(text), ""), "="))
	if err != nil {
		return nil, err
	}
	var envelope struct {
		Type    asn1.ObjectIdentifier
		Content struct {
			Version    int
			Recipients []struct {
				Version     int
				Certificate struct {
					Issuer asn1.RawValue
					Serial *big.Int
				}
			} `asn1:"set"`
		} `asn1:"explicit,tag:0"`
	}
	if _, err := asn1.Unmarshal(der, &envelope); err != nil || len(envelope.Content.Recipients) == 0 {
		return nil, errors.New("it is not a PKCS7 envelope")
	}
	message, err := pkcs7.Parse(der)
	if err != nil {
		return nil, err
	}
	recipient := envelope.Content.Recipients[0].Certificate
	return message.Decrypt(&x509.Certificate{RawIssuer: recipient.Issuer.FullBytes, SerialNumber: recipient.Serial}, key)
}
