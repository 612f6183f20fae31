package peapod

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"unicode"

	"peapod.dev/sdk/internal/codec"
)

// Hash returns sixteen hexadecimal digits that change when a value's JSON does, and never otherwise:
// not with the order of keys or fields, nor with the version of this SDK.
//
// Do not store the hash of a secret where its value may not be read: guesses can be tested against it.
func Hash(value any) string {
	sum := sha256.Sum256(codec.Canonical(value))
	return hex.EncodeToString(sum[:8])
}

// FitName returns name if it is at most limit lower-case letters, digits and inner hyphens. Otherwise
// it returns as much of it as fits, followed by a hash that keeps different names apart.
//
// 63 suits every kind but CronJobs and StatefulSets, which need 52.
func FitName(name string, limit int) string {
	cleaned := strings.Trim(strings.Map(func(char rune) rune {
		if isAlphanumeric(char) {
			return unicode.ToLower(char)
		}
		return '-'
	}, name), "-")
	if cleaned == name && name != "" && len(name) <= limit {
		return name
	}
	hash := Hash(name)[:min(limit, 10)]
	room := max(limit-len(hash)-1, 0)
	if stem := strings.TrimRight(cleaned[:min(len(cleaned), room)], "-"); stem != "" {
		return stem + "-" + hash
	}
	return hash
}

func isAlphanumeric(char rune) bool {
	return 'a' <= char && char <= 'z' || 'A' <= char && char <= 'Z' || '0' <= char && char <= '9'
}
