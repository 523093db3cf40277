package api

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/sluice/sluice/internal/pipeline"
)

// vault seals the rotated successors of one configured refresh token.
//
// Its id and key both derive from that token, so configuring another one starts
// afresh. The client secret is left out: changing it must not lose the chain.
type vault struct {
	id   string
	aead cipher.AEAD
}

func newVault(s *pipeline.OAuth2) (vault, error) {
	const keySize, idSize = 32, 16
	derived, err := hkdf.Key(sha256.New, []byte(s.RefreshToken), []byte(s.ClientID), "sluice refresh token", keySize+idSize)
	if err != nil {
		return vault{}, fmt.Errorf("derive key: %w", err)
	}
	block, err := aes.NewCipher(derived[:keySize])
	if err != nil {
		return vault{}, fmt.Errorf("make cipher: %w", err)
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return vault{}, fmt.Errorf("make cipher: %w", err)
	}
	return vault{id: hex.EncodeToString(derived[keySize:]), aead: aead}, nil
}

func (v vault) seal(token string) []byte {
	return v.aead.Seal(nil, nil, []byte(token), nil)
}

// open returns the token in sealed, or "" if there is none that this vault sealed.
func (v vault) open(sealed []byte) string {
	token, err := v.aead.Open(nil, nil, sealed, nil)
	if err != nil {
		return ""
	}
	return string(token)
}
