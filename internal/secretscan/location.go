package secretscan

import (
	"slices"
	"strings"
	"unicode"
)

const (
	// minOpaqueLength is the length from which a run of letters and digits is unlikely to be a name.
	minOpaqueLength = 16
	uuidLength      = 36
)

// passwordFlags are the short flags that commonly take a password or a key.
var passwordFlags = []string{"-p", "-P", "-k", "-a", "-w"}

// ListOpaqueURLParts returns the words in the path and query of rawURL that are UUIDs, or that have a run of 16 or more
// letters and digits with at least one of each. It is narrower than [ListPossibleKeys], so that it can be applied to results.
func ListOpaqueURLParts(rawURL string) []string {
	_, rest, _ := strings.Cut(rawURL, "://")
	pathStart := strings.IndexAny(rest, "/?")
	if pathStart < 0 {
		return nil
	}
	return slices.DeleteFunc(ListPossibleKeys(rest[pathStart:]), func(word string) bool { return !isOpaque(word) })
}

// ListArgumentKeys returns the likely keys in a command's arguments: the values that [ListOpaqueURLParts] would accept,
// and the values of flags such as -p that have both letters and digits. It skips file paths, which results must keep.
func ListArgumentKeys(args []string) (keys []string) {
	for i, arg := range args {
		flag, value, hasFlag := strings.Cut(arg, "=")
		if !hasFlag || strings.Trim(value, "=") == "" { // base64 padding
			if flag, value = "", arg; i > 0 {
				flag = args[i-1]
			}
		}
		switch {
		case strings.Contains(arg, "://"):
			keys = append(keys, ListOpaqueURLParts(arg)...)
		case strings.ContainsAny(value, `/\`):
		case slices.Contains(passwordFlags, flag) && !strings.HasPrefix(value, "-") && hasLetterAndDigit(value):
			keys = append(keys, value)
		default:
			keys = append(keys, slices.DeleteFunc(ListPossibleKeys(value), func(word string) bool { return !isOpaque(word) })...)
		}
	}
	return keys
}

func isOpaque(word string) bool {
	if len(word) == uuidLength && strings.Count(word, "-") == 4 && strings.Trim(word, "0123456789abcdefABCDEF-") == "" {
		return true
	}
	for run := range strings.FieldsFuncSeq(word, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if len(run) >= minOpaqueLength && hasLetterAndDigit(run) {
			return true
		}
	}
	return false
}

func hasLetterAndDigit(text string) bool {
	return strings.ContainsFunc(text, unicode.IsLetter) && strings.ContainsFunc(text, unicode.IsDigit)
}
