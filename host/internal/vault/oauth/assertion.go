package oauth

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

var errKeyFormat = errors.New(`must be an RSA or P-256 key in PKCS #8 form, which starts with "-----BEGIN PRIVATE KEY-----"`)

func newSigner(privateKey string) (jose.Signer, error) {
	block, _ := pem.Decode([]byte(privateKey))
	if block == nil {
		return nil, errKeyFormat
	}
	key, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
	switch key := key.(type) {
	case *rsa.PrivateKey:
		return jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: key}, nil)
	case *ecdsa.PrivateKey:
		if key.Curve == elliptic.P256() {
			return jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: key}, nil)
		}
	}
	return nil, errKeyFormat
}

// signClientAssertion returns a short-lived JWT client assertion signed with privateKey (RFC 7523).
func signClientAssertion(privateKey, clientID, audience string) (string, error) {
	signer, err := newSigner(privateKey)
	if err != nil {
		return "", err
	}
	now := time.Now()
	return jwt.Signed(signer).Claims(jwt.Claims{
		Issuer: clientID, Subject: clientID, Audience: jwt.Audience{audience}, ID: rand.Text(),
		IssuedAt: jwt.NewNumericDate(now), Expiry: jwt.NewNumericDate(now.Add(5 * time.Minute)),
	}).Serialize()
}
