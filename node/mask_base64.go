package node

import (
	"encoding/base64"
	"strings"
)

// minWrappedLineLength is the shortest line of common base64 encoders, which wrap at 60, 64 or 76 characters.
const minWrappedLineLength = 60

// listBase64Forms returns the encodings of secret in both base64 alphabets: on its own, and at each of the three
// alignments within longer data. The latter omit the characters that also depend on a neighbouring byte.
func listBase64Forms(secret string) (forms []string) {
	const bitsPerCharacter = 6
	for _, alphabet := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		forms = append(forms, alphabet.EncodeToString([]byte(secret)))
		for offset := range 3 {
			encoded := alphabet.EncodeToString(append(make([]byte, offset), secret...))
			forms = append(forms, encoded[(8*offset+bitsPerCharacter-1)/bitsPerCharacter:8*(offset+len(secret))/bitsPerCharacter])
		}
	}
	return forms
}

// maskWrappedBase64 masks the secrets in base64 texts that are wrapped into lines, by real or JSON-escaped line breaks.
func (m Mask) maskWrappedBase64(s string) string {
	if len(s) <= minWrappedLineLength {
		return s
	}
	for _, lineBreak := range []string{"\r\n", "\n", `\r\n`, `\n`} {
		s = m.maskWrappedLines(s, lineBreak)
	}
	return s
}

func (m Mask) maskWrappedLines(s, lineBreak string) string {
	var out strings.Builder
	copied := 0
	for offset := 0; ; {
		index := strings.Index(s[offset:], lineBreak)
		if index < 0 {
			break
		}
		end := offset + index
		start := end
		for start > offset && isBase64Character(s[start-1]) {
			start--
		}
		if end-start < minWrappedLineLength {
			offset = end + len(lineBreak)
			continue
		}
		for lineStart := start; end-lineStart >= minWrappedLineLength && strings.HasPrefix(s[end:], lineBreak); {
			end += len(lineBreak)
			for lineStart = end; end < len(s) && isBase64Character(s[end]); {
				end++
			}
		}
		offset = end
		if masked, changed := m.maskJoinedLines(s[start:end], lineBreak); changed {
			out.WriteString(s[copied:start])
			out.WriteString(masked)
			copied = end
		}
	}
	if copied == 0 {
		return s
	}
	out.WriteString(s[copied:])
	return out.String()
}

// maskJoinedLines masks the secrets in lines, and keeps each line break that is outside a secret.
func (m Mask) maskJoinedLines(lines, lineBreak string) (masked string, changed bool) {
	joined := strings.ReplaceAll(lines, lineBreak, "")
	var isSecret []bool // by index in joined
	for _, form := range m.base64 {
		for offset := 0; ; {
			index := strings.Index(joined[offset:], form)
			if index < 0 {
				break
			}
			if isSecret == nil {
				isSecret = make([]bool, len(joined)+1)
			}
			for i := range len(form) {
				isSecret[offset+index+i] = true
			}
			offset += index + len(form)
		}
	}
	if isSecret == nil {
		return lines, false
	}
	var out strings.Builder
	index := 0
	for line := range strings.SplitSeq(lines, lineBreak) {
		if index > 0 && (!isSecret[index-1] || !isSecret[index]) {
			out.WriteString(lineBreak)
		}
		for i := range len(line) {
			if !isSecret[index] {
				out.WriteByte(line[i])
			} else if index == 0 || !isSecret[index-1] {
				out.WriteString(maskPlaceholder)
			}
			index++
		}
	}
	return out.String(), true
}

func isBase64Character(c byte) bool {
	return isAlphanumeric(c) || c == '+' || c == '/' || c == '-' || c == '_'
}
