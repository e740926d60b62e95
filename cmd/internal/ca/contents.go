package ca

import (
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
	"time"

	"bunraku/events"
	"bunraku/events/identity"
)

// contents is a Folder that has been checked.
type contents struct {
	*signer
	parentLists string
	revoked     []events.Revocation
	holders     []events.ImportedHolder
	summary     ImportSummary
}

func (f Folder) parse() (*contents, error) {
	for _, name := range []string{BundleFile, KeyFile, ListsFile} {
		if len(f[name]) == 0 {
			return nil, fmt.Errorf("the CA's %s is missing or empty", name)
		}
	}
	authority, err := parseSigner(f[BundleFile], f[KeyFile])
	if err != nil {
		return nil, err
	}
	for _, certificate := range authority.chain {
		if time.Now().After(certificate.NotAfter) {
			return nil, fmt.Errorf("the CA certificate %q expired on %s", certificate.Subject.CommonName, certificate.NotAfter.Format(time.DateOnly))
		}
	}
	found := &contents{signer: authority, summary: ImportSummary{Authority: authority.certificate().Subject.CommonName}}
	if err := found.readLists(f); err != nil {
		return nil, fmt.Errorf("%s: %w", ListsFile, err)
	}
	found.readHolders(f)
	return found, nil
}

func (c *contents) readLists(folder Folder) error {
	lists, err := parseLists(folder[ListsFile])
	if err != nil {
		return err
	}
	own := newestList(lists, c.certificate())
	if own == nil {
		return fmt.Errorf("found no revocation list signed by %q", c.certificate().Subject)
	}
	for _, entry := range own.RevokedCertificateEntries {
		c.revoked = append(c.revoked, events.Revocation{Number: entry.SerialNumber.Text(16), Time: entry.RevocationTime})
	}
	c.summary.Revoked = len(c.revoked)
	// The root's key is used this once, to make its list last, and is not kept.
	if root, err := parseSigner(folder[BundleFile], folder[rootKeyFile]); err == nil {
		if list := newestList(lists, root.certificate()); list != nil && root.certificate().NotAfter.Sub(list.NextUpdate) > day {
			lasting, err := root.signList(list.RevokedCertificateEntries, time.Now())
			if err != nil {
				return err
			}
			if lists[slices.Index(lists, list)], err = x509.ParseRevocationList(lasting); err != nil {
				return err
			}
		}
	}
	c.parentLists, err = c.signer.parentLists(lists)
	return err
}

func (c *contents) readHolders(folder Folder) {
	holders := map[string]*events.ImportedHolder{}
	holder := func(name string) *events.ImportedHolder {
		if holders[name] == nil {
			holders[name] = &events.ImportedHolder{Name: name}
		}
		return holders[name]
	}
	// The inventory alone knows the certificates that a renewal has replaced, which are still valid.
	for line := range strings.Lines(string(folder[inventoryFile])) {
		if name, serial, ok := parseInventoryLine(line); ok && serial.Expires.After(time.Now()) && serial.Number != serialOf(c.certificate()).Number {
			holder(name).Serials = append(holder(name).Serials, serial)
		}
	}
	for _, path := range slices.Backward(slices.Sorted(maps.Keys(folder))) { // certificates before requests
		var err error
		if strings.HasPrefix(path, signedDir) {
			err = c.readCertificate(folder[path], holder)
		} else if name, ok := strings.CutPrefix(strings.TrimSuffix(path, ".pem"), requestsDir); ok {
			err = c.readRequest(folder[path], holder(name))
		}
		if err != nil {
			c.summary.Warnings = append(c.summary.Warnings, fmt.Sprintf("%s is left out: %v", path, err))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(holders)) {
		c.holders = append(c.holders, *holders[name])
	}
}

func (c *contents) readCertificate(text []byte, holder func(name string) *events.ImportedHolder) error {
	certificates, err := identity.ParseCertificates(text)
	if err != nil {
		return err
	}
	certificate := certificates[0]
	if err := certificate.CheckSignatureFrom(c.certificate()); err != nil {
		return fmt.Errorf("its node must enroll again: %w", err)
	}
	if err := identity.CheckName(certificate.Subject.CommonName); err != nil {
		return err
	}
	into, serial := holder(certificate.Subject.CommonName), serialOf(certificate)
	into.Certificate = certificate.Raw
	into.Serials = append(slices.DeleteFunc(into.Serials, func(s events.Serial) bool { return s.Number == serial.Number }), serial)
	c.summary.Certificates++
	return nil
}

func (c *contents) readRequest(text []byte, into *events.ImportedHolder) error {
	request, err := parseRequest(into.Name, text)
	if err != nil {
		return err
	}
	if into.Certificate != nil {
		return errors.New("that name has a certificate")
	}
	into.Request = request.Raw
	c.summary.Requests++
	return nil
}

// parseInventoryLine reads a serial number, two times and a subject.
func parseInventoryLine(line string) (name string, serial events.Serial, ok bool) {
	fields := strings.Fields(line)
	if len(fields) != 4 {
		return "", serial, false
	}
	number, valid := new(big.Int).SetString(fields[0], 0)
	expires, err := time.Parse(puppetTime, strings.Replace(fields[2], "GMT", "UTC", 1))
	name, named := strings.CutPrefix(fields[3], "/CN=")
	if !valid || err != nil || !named || identity.CheckName(name) != nil {
		return "", serial, false
	}
	return name, events.Serial{Number: number.Text(16), Expires: expires}, true
}
