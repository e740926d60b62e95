package facts

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
)

func (m Machine) ssh() table {
	keys := table{}
	for _, folder := range []string{"etc/ssh", "usr/local/etc/ssh"} {
		// In the order of their numbers in SSHFP records.
		for i, algorithm := range []string{"rsa", "dsa", "ecdsa", "ed25519"} {
			fields := strings.Fields(m.read(folder, "ssh_host_"+algorithm+"_key.pub"))
			if len(fields) < 2 {
				continue
			}
			public, err := base64.StdEncoding.DecodeString(fields[1])
			if err != nil {
				continue
			}
			key, fingerprints := table{}, table{}
			fingerprints.text("sha1", fmt.Sprintf("SSHFP %d 1 %x", i+1, sha1.Sum(public)))
			fingerprints.text("sha256", fmt.Sprintf("SSHFP %d 2 %x", i+1, sha256.Sum256(public)))
			key.text("type", fields[0])
			key.text("key", fields[1])
			key.nest("fingerprints", fingerprints)
			keys.nest(algorithm, key)
		}
	}
	return keys
}
