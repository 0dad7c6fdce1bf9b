package node

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
)

// CanonicalizeJSON rewrites JSON so that equal values have equal bytes: keys sorted, no whitespace, one encoding for
// each string and number. Unlike RFC 8785 it keeps every digit. The result is only for comparison, never for
// sending. Invalid JSON is returned unchanged.
func CanonicalizeJSON(raw []byte) []byte {
	if !json.Valid(raw) {
		return raw
	}
	dec := json.NewDecoder(bytes.NewReader(raw))
	dec.UseNumber()
	var value any
	if dec.Decode(&value) != nil {
		return raw
	}
	out, err := json.Marshal(canonicalizeNumbers(value))
	if err != nil {
		return raw
	}
	return out
}

func canonicalizeNumbers(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for key, item := range v {
			v[key] = canonicalizeNumbers(item)
		}
	case []any:
		for i, item := range v {
			v[i] = canonicalizeNumbers(item)
		}
	case json.Number:
		return canonicalizeNumber(string(v))
	}
	return value
}

// canonicalizeNumber maps 1.50, 15e-1 and 0.15E1 to the same string, without arithmetic.
func canonicalizeNumber(n string) json.Number {
	mantissa, exponent, hasExponent := strings.Cut(strings.ToLower(n), "e")
	exponentValue, err := strconv.ParseInt(exponent, 10, 32)
	if hasExponent && err != nil {
		return json.Number(n)
	}
	mantissa, negative := strings.CutPrefix(mantissa, "-")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := strings.TrimLeft(whole+fraction, "0")
	significant := strings.TrimRight(digits, "0")
	if significant == "" {
		return "0"
	}
	exponentValue += int64(len(digits) - len(significant) - len(fraction))
	if negative {
		significant = "-" + significant
	}
	return json.Number(significant + "e" + strconv.FormatInt(exponentValue, 10))
}
