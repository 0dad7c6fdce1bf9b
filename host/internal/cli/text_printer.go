package cli

import (
	"io"
	"strings"
	"sync"

	"github.com/mcpblock/mcpblock/host/internal/engine"
)

// textLinePrefix starts each line of model text, so that it cannot spoof a call or an approval prompt.
const textLinePrefix = "│ "

// textPrinter prints the text of agent turns as it is generated.
type textPrinter struct {
	out io.Writer

	mu sync.Mutex
	// printedByNode maps a node ID to the printed text of its latest turn.
	printedByNode map[string]*strings.Builder
	// lastNode wrote the latest text.
	lastNode         string
	lineOpen, paused bool
}

// writeDelta prints a delta that continues the printed text. After a pause, the rest of that turn is skipped.
func (p *textPrinter) writeDelta(delta engine.TextDelta) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.printedByNode == nil {
		p.printedByNode = map[string]*strings.Builder{}
	}
	if delta.Offset == 0 {
		p.printedByNode[delta.Node] = &strings.Builder{}
	}
	shown := p.printedByNode[delta.Node]
	if p.paused || shown == nil || shown.Len() != delta.Offset {
		return
	}
	var out strings.Builder
	if p.lineOpen && (delta.Offset == 0 || delta.Node != p.lastNode) {
		out.WriteByte('\n')
		p.lineOpen = false
	}
	if p.lastNode != "" && delta.Node != p.lastNode {
		out.WriteString(truncateLine(delta.Node, 60) + ":\n")
	}
	// A carriage return is dropped, since a delta may end between it and its line feed.
	for line := range strings.Lines(strings.ReplaceAll(delta.Text, "\r", "")) {
		if !p.lineOpen {
			out.WriteString(textLinePrefix)
		}
		out.WriteString(line)
		p.lineOpen = !strings.HasSuffix(line, "\n")
	}
	shown.WriteString(delta.Text)
	p.lastNode = delta.Node
	_, _ = io.WriteString(p.out, out.String())
}

// endLine must precede any other output.
func (p *textPrinter) endLine() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.lineOpen {
		_, _ = io.WriteString(p.out, "\n")
		p.lineOpen = false
	}
}

// setPaused suppresses text while a prompt is open, which it would scroll away.
func (p *textPrinter) setPaused(paused bool) {
	p.mu.Lock()
	p.paused = paused
	p.mu.Unlock()
	p.endLine()
}

// hasPrinted reports whether text is exactly what was printed of the latest turn of node.
func (p *textPrinter) hasPrinted(node, text string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.printedByNode[node] != nil && p.printedByNode[node].String() == text
}

// endsWith reports whether text is the turn that was printed last. Call it once the run has stopped.
func (p *textPrinter) endsWith(text string) bool { return text != "" && p.hasPrinted(p.lastNode, text) }
