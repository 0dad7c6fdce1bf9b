package access

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"strings"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"
	"golang.org/x/text/unicode/norm"

	"github.com/mcpblock/mcpblock/schema"
)

const (
	minPasswordLength, maxPasswordLength = 8, 1024

	// hashPrefix records the costs below in the usual form, so that they can be raised later.
	hashPrefix             = "$argon2id$v=19$m=19456,t=2,p=1$"
	hashMemory, hashPasses = 19456, 2

	// maxConcurrentHashes bounds the memory and CPU time that concurrent logins can use.
	maxConcurrentHashes = 2
)

func checkPassword(diagnostics *schema.Diagnostics, password string) {
	if n := utf8.RuneCountInString(password); n < minPasswordLength || n > maxPasswordLength {
		diagnostics.Errorf("password", "must have %d to %d characters", minPasswordLength, maxPasswordLength)
	}
}

func (s *Service) hashPassword(ctx context.Context, password string) (string, error) {
	salt := make([]byte, 16)
	rand.Read(salt)
	return s.hashWithSalt(ctx, password, salt)
}

// verifyPassword reports whether password matches hash. An empty hash never matches, but takes the same time.
func (s *Service) verifyPassword(ctx context.Context, password, hash string) (bool, error) {
	encoded, _, _ := strings.Cut(strings.TrimPrefix(hash, hashPrefix), "$")
	salt, err := base64.RawStdEncoding.DecodeString(encoded)
	if err != nil {
		return false, err
	}
	got, err := s.hashWithSalt(ctx, password, salt)
	return err == nil && subtle.ConstantTimeCompare([]byte(got), []byte(hash)) == 1, err
}

func (s *Service) hashWithSalt(ctx context.Context, password string, salt []byte) (string, error) {
	select {
	case s.hashSemaphore <- struct{}{}:
		defer func() { <-s.hashSemaphore }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	// Keyboards differ in how they compose an accented letter.
	sum := argon2.IDKey([]byte(norm.NFC.String(password)), salt, hashPasses, hashMemory, 1, 32)
	return hashPrefix + base64.RawStdEncoding.EncodeToString(salt) + "$" + base64.RawStdEncoding.EncodeToString(sum), nil
}
