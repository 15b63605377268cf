package safetext

import (
	"crypto/ecdh"
	"crypto/hpke"
	"encoding/base64"
	"encoding/binary"
	"fmt"
)

// The app's environment is read in the pod, and its log on the user's machine. All that podtriage prints
// in the pod stays in a container's log, where even a checksum would give a weak password away. So the
// checksums are encrypted to a key that exists only in the plugin's memory.

// SealKeyVariable holds the public half of the plugin's SealKey, in a container that the plugin made.
const SealKeyVariable = "PODTRIAGE_SEAL_KEY"

// SealKey opens the Secrets that were sealed with its public half.
type SealKey struct{ private hpke.PrivateKey }

func sealKEM() hpke.KEM { return hpke.DHKEM(ecdh.X25519()) }

// NewSealKey makes a random key.
func NewSealKey() SealKey {
	private, err := sealKEM().GenerateKey()
	if err != nil {
		panic(err) // only the system's random source could fail, and crypto/rand panics first
	}
	return SealKey{private}
}

// Public is the text that Seal takes. It is no secret.
func (k SealKey) Public() string {
	return base64.StdEncoding.EncodeToString(k.private.PublicKey().Bytes())
}

// Seal encrypts the checksums.
func (s Secrets) Seal(publicKey string) (string, error) {
	keyBytes, err := base64.StdEncoding.DecodeString(publicKey)
	if err != nil {
		return "", fmt.Errorf("bad %s: %w", SealKeyVariable, err)
	}
	key, err := sealKEM().NewPublicKey(keyBytes)
	if err != nil {
		return "", fmt.Errorf("bad %s: %w", SealKeyVariable, err)
	}
	plain, err := binary.Append(nil, binary.BigEndian, s)
	if err != nil {
		return "", err
	}
	sealed, err := hpke.Seal(key, hpke.HKDFSHA256(), hpke.AES128GCM(), nil, plain)
	return base64.StdEncoding.EncodeToString(sealed), err
}

// Open decrypts what Seal gave.
func (k SealKey) Open(text string) (Secrets, error) {
	sealed, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return nil, err
	}
	plain, err := hpke.Open(k.private, hpke.HKDFSHA256(), hpke.AES128GCM(), nil, sealed)
	if err != nil {
		return nil, err
	}
	secrets := make(Secrets, len(plain)/binary.Size(fingerprint{}))
	_, err = binary.Decode(plain, binary.BigEndian, secrets)
	return secrets, err
}
