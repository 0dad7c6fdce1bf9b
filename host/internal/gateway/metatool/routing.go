package metatool

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/mcpblock/mcpblock/host/internal/gateway/policy"
	"github.com/mcpblock/mcpblock/host/internal/gateway/registry"
	"github.com/mcpblock/mcpblock/node"
)

// ShouldOfferTools reports whether an agent with this prompt should receive the tools of an mcp-gateway block. It returns a
// [*node.Error] if the block names an unregistered server, or if the tools would be offered and the caller is not
// authorized to use them.
func (p *Provider) ShouldOfferTools(ctx context.Context, c policy.Caller, raw json.RawMessage, prompt string) (bool, error) {
	blockParams, err := requireValidParams(raw)
	if err != nil {
		return false, err
	}
	for _, name := range blockParams.Servers {
		if _, err := p.servers.GetRecord(ctx, name); err != nil {
			return false, registry.ToNodeError(node.InvalidParams, err)
		}
	}
	normalizedPrompt := normalizeWords(prompt)
	mentions := func(phrase string) bool { return strings.Contains(normalizedPrompt, phrase) }
	permissions, denied := p.authorizer.AuthorizeCaller(ctx, c)
	if blockParams.Offer == offerAlways || mentions(" mcp ") || mentions(" mcps ") {
		return denied == nil, denied
	}
	servers, err := listVisibleServers(ctx, p.servers, permissions, blockParams)
	if err != nil || !slices.ContainsFunc(servers, func(r *registry.Record) bool { return slices.ContainsFunc(listMentionPhrases(r), mentions) }) {
		return false, err
	}
	return denied == nil, denied
}

// listVisibleServers returns the servers that the caller and params allow, including disabled ones.
func listVisibleServers(ctx context.Context, servers *registry.Registry, permissions policy.Permissions, p params) ([]*registry.Record, error) {
	all, err := servers.ListRecords(ctx)
	return slices.DeleteFunc(all, func(r *registry.Record) bool {
		return !p.allowsServer(r.Prefix()) || permissions.AuthorizeServer(r) != nil
	}), err
}

// stopWords lists words that are common in server names and do not identify a server.
const stopWords = " production prod staging stage development dev test testing sandbox demo live main default primary secondary backup" +
	" local remote cloud internal external public private shared personal team work company office official custom" +
	" server servers service services api app tool tools gateway client connector integration search data read write only" +
	" new old the and for our your with from les des une pour mon serveur "

// listMentionPhrases returns the phrases that count as a mention of the server.
func listMentionPhrases(r *registry.Record) []string {
	name := normalizeWords(r.Name)
	var phrases []string
	if name != " " {
		phrases = append(phrases, name)
	}
	for word := range strings.FieldsSeq(name) {
		if len(word) >= 3 && strings.ContainsFunc(word, unicode.IsLetter) && !strings.ContainsFunc(word, isUnspacedScript) && !strings.Contains(stopWords, " "+word+" ") {
			phrases = append(phrases, " "+word+" ")
		}
	}
	for _, p := range registry.ListPresets() {
		if p.ID == r.Preset || p.URL != "" && node.Origin(p.URL) == node.Origin(r.URL) {
			for _, keyword := range p.Keywords {
				phrases = append(phrases, normalizeWords(keyword))
			}
		}
	}
	return phrases
}

// normalizeWords returns the words of text in lower case and without accents, with a
// space on either side of each. In a script that has no spaces, each character is a word.
func normalizeWords(text string) string {
	var out strings.Builder
	out.WriteByte(' ')
	inWord := false
	for _, r := range norm.NFKD.String(text) {
		if unicode.Is(unicode.Mn, r) {
			continue
		}
		letter, standalone := unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r), isUnspacedScript(r)
		if inWord && (!letter || standalone) {
			out.WriteByte(' ')
		}
		if letter {
			out.WriteRune(unicode.ToLower(r))
		}
		if letter && standalone {
			out.WriteByte(' ')
		}
		inWord = letter && !standalone
	}
	if inWord {
		out.WriteByte(' ')
	}
	return out.String()
}

func isUnspacedScript(r rune) bool {
	return r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}
