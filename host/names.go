package host

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/mcpblock/mcpblock/node"
)

// maxToolNameLength is the longest tool name that every model provider accepts.
const maxToolNameLength = 64

// Prefix returns the tool name prefix for a server name: "Jira Cloud" becomes "jira_cloud".
func Prefix(name string) string {
	prefix := strings.ReplaceAll(strings.ToLower(sanitizeName(name)), "-", "_")
	if prefix == "" || prefix[0] < 'a' {
		return "t" + prefix
	}
	return prefix
}

// transliterator maps to ASCII the Latin letters that NFD does not decompose.
var transliterator = strings.NewReplacer("ß", "ss", "æ", "ae", "Æ", "AE", "œ", "oe", "Œ", "OE", "ø", "o", "Ø", "O", "ł", "l", "Ł", "L", "đ", "d", "Đ", "D")

// sanitizeName strips diacritics and replaces any other character that a provider may reject with _.
func sanitizeName(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return r >= utf8.RuneSelf }) {
		name = transliterator.Replace(norm.NFD.String(name))
	}
	return strings.Map(func(r rune) rune {
		switch {
		case 'a' <= r && r <= 'z', 'A' <= r && r <= 'Z', '0' <= r && r <= '9', r == '-':
			return r
		case unicode.Is(unicode.Mn, r):
			return -1
		default:
			return '_'
		}
	}, name)
}

func buildPrefixedName(prefix, tool string) string {
	if prefix == "" {
		return sanitizeName(tool)
	}
	return prefix + "__" + sanitizeName(tool)
}

func buildHashedName(prefix, tool string) string {
	sum := sha256.Sum256([]byte(prefix + "\x00" + tool))
	name, suffix := buildPrefixedName(prefix, tool), "_"+hex.EncodeToString(sum[:4])
	return name[:min(len(name), maxToolNameLength-len(suffix))] + suffix
}

// assignExposedNames sets every tool's ExposedName, independently of the order of blocks and tools. When names collide,
// only a tool whose name sanitizeName left unchanged avoids the hash suffix.
func assignExposedNames(blocks []FrozenBlock) error {
	type nameCounts struct{ total, exact int }
	countsByName := map[string]nameCounts{}
	for _, b := range blocks {
		for i := range b.Tools {
			tool := &b.Tools[i]
			tool.ExposedName = buildPrefixedName(b.Prefix, tool.Name)
			c := countsByName[tool.ExposedName]
			c.total++
			if strings.HasSuffix(tool.ExposedName, tool.Name) {
				c.exact++
			}
			countsByName[tool.ExposedName] = c
		}
	}
	toolsByName := make(map[string]*Tool, len(countsByName))
	for _, b := range blocks {
		for i := range b.Tools {
			tool := &b.Tools[i]
			c := countsByName[tool.ExposedName]
			keepsName := c.total == 1 || c.exact == 1 && strings.HasSuffix(tool.ExposedName, tool.Name)
			if !keepsName || len(tool.ExposedName) > maxToolNameLength {
				tool.ExposedName = buildHashedName(b.Prefix, tool.Name)
			}
			if other := toolsByName[tool.ExposedName]; other != nil {
				return node.Errorf(node.InvalidParams, "blocks %s and %s both expose tool %q with prefix %q; select it in only one block, or rename one of them",
					other.Block, b.ID, tool.Name, b.Prefix)
			}
			toolsByName[tool.ExposedName] = tool
		}
	}
	return nil
}
