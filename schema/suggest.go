package schema

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// maxNameLength bounds the cost of the edit distance, which is quadratic in the length.
const maxNameLength = 256

// FindNearest returns the candidate that word is most likely a typo of, or "" if none is similar. Case and
// separators are ignored. The maximum edit distance (insertion, deletion, substitution or transposition) is 1
// for a short name and 2 for a long one. Names with different digits never match.
func FindNearest(word string, candidates []string) string {
	if len(word) > maxNameLength {
		return ""
	}
	letters, digits := splitLettersAndDigits(word)
	nearest, minDistance := "", maxNameLength
	for _, candidate := range candidates {
		if candidate == word {
			return word
		}
		other, otherDigits := splitLettersAndDigits(candidate)
		allowed := getMaxEditDistance(letters, other)
		if digits != otherDigits || max(len(letters)-len(other), len(other)-len(letters)) > allowed {
			continue
		}
		if d := computeEditDistance(letters, other); d <= allowed && d < minDistance {
			nearest, minDistance = candidate, d
		}
	}
	return nearest
}

// DidYouMean returns `; did you mean "x"?`, to end a message, or "" if no candidate is near.
func DidYouMean(word string, candidates []string) string {
	if nearest := FindNearest(word, candidates); nearest != "" {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return ""
}

func splitLettersAndDigits(name string) (letters []rune, digits string) {
	for _, r := range strings.ToLower(name) {
		if unicode.IsDigit(r) {
			digits += string(r)
		} else if unicode.IsLetter(r) {
			letters = append(letters, r)
		}
	}
	return letters, digits
}

func getMaxEditDistance(a, b []rune) int {
	switch longest := max(len(a), len(b)); {
	case longest < 3:
		return 0
	case longest < 9, len(a) < 2, len(b) < 2, !slices.Equal(a[:2], b[:2]):
		return 1 // two changes at the start make another verb: "lock" and "unlock"
	default:
		return 2
	}
}

// computeEditDistance returns the edit distance from a to b; an adjacent transposition counts as one edit.
func computeEditDistance(a, b []rune) int {
	secondLastRow, lastRow, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range lastRow {
		lastRow[j] = j
	}
	for i := range a {
		row[0] = i + 1
		for j := range b {
			substitutionCost := lastRow[j]
			if a[i] != b[j] {
				substitutionCost++
			}
			row[j+1] = min(substitutionCost, lastRow[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], secondLastRow[j-1]+1)
			}
		}
		secondLastRow, lastRow, row = lastRow, row, secondLastRow
	}
	return lastRow[len(b)]
}
