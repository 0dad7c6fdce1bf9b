package cli

import (
	"bufio"
	"context"
	"encoding/json/jsontext"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"golang.org/x/term"

	"github.com/mcpblock/mcpblock/host/internal/apperror"
	"github.com/mcpblock/mcpblock/host/internal/database"
)

// maxFileBytes limits reads from a file or standard input. Each caller enforces its own lower limit.
const maxFileBytes = 64 << 20

// console is a command's input and output.
type console struct {
	// out and err escape control characters.
	out, err io.Writer
	// stdin, stdout and stderr are the unfiltered streams. Write to stdout
	// only what must be exact, such as a protocol or the user's own file.
	stdin          io.Reader
	stdout, stderr io.Writer
	json           bool
	// textPrinter prints the streamed model text of the current or most recent run.
	textPrinter *textPrinter
	inputLines  func() <-chan string
}

func newConsole(stdin io.Reader, stdout, stderr io.Writer) console {
	return console{
		out: &sanitizingWriter{w: stdout}, err: &sanitizingWriter{w: stderr}, stdin: stdin, stdout: stdout, stderr: stderr,
		inputLines: sync.OnceValue(func() <-chan string {
			lines := make(chan string)
			go func() {
				defer close(lines)
				scanner := bufio.NewScanner(stdin)
				scanner.Buffer(nil, maxFileBytes)
				for scanner.Scan() {
					lines <- scanner.Text()
				}
			}()
			return lines
		}),
	}
}

// printResult writes a command's result: value under --json, and otherwise the output of writeText.
func (c *console) printResult(value any, writeText func(w io.Writer)) error {
	if !c.json {
		var text strings.Builder
		writeText(&text)
		_, err := io.WriteString(c.out, text.String())
		return err
	}
	text, err := database.Encode(value)
	if err != nil {
		return err
	}
	_, err = io.WriteString(c.stdout, formatJSON(text)+"\n")
	return err
}

// printSuccess reports a successful change: value under --json, and otherwise the formatted message.
func (c *console) printSuccess(value any, format string, args ...any) error {
	return c.printResult(value, func(w io.Writer) { fmt.Fprintf(w, format+"\n", args...) })
}

// printStatus writes a progress or hint line to standard error.
func (c *console) printStatus(format string, args ...any) { fmt.Fprintf(c.err, format+"\n", args...) }

// printTable writes items in columns, each cell on one line. header is tab-separated.
func printTable[T any](w io.Writer, header string, items []T, cells func(T) []any) {
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns, header)
	for _, item := range items {
		var row []string
		for _, cell := range cells(item) {
			if t, ok := cell.(time.Time); ok {
				cell = formatTime(t)
			}
			row = append(row, truncateLine(fmt.Sprint(cell), 100))
		}
		fmt.Fprintln(columns, strings.Join(row, "\t"))
	}
	_ = columns.Flush()
}

func formatTime(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.Local().Format(time.DateTime)
}

// formatJSON indents raw, preserving number precision, and escapes invisible and control characters.
func formatJSON(raw []byte) string {
	value := jsontext.Value(raw).Clone()
	_ = value.Indent(jsontext.WithIndent("  ")) // invalid JSON is left unchanged
	return escapeControlChars(string(value), true)
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// isInteractive reports whether standard input and standard error are both terminals.
func (c *console) isInteractive() bool { return isTerminal(c.stdin) && isTerminal(c.stderr) }

// promptLine returns the next line of input, trimmed; [io.EOF] if there is none.
func (c *console) promptLine(ctx context.Context, prompt string) (string, error) {
	fmt.Fprint(c.err, prompt)
	select {
	case line, ok := <-c.inputLines():
		if !ok {
			return "", io.EOF
		}
		return strings.TrimSpace(line), nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// discardPendingInput drops buffered terminal input, so that text typed for an earlier prompt is not read by the next.
func (c *console) discardPendingInput() {
	_ = flushInput(c.stdin.(*os.File).Fd()) // the loop drains any remaining or already scanned lines
	for {
		select {
		case _, ok := <-c.inputLines():
			if !ok {
				return
			}
		case <-time.After(30 * time.Millisecond):
			return
		}
	}
}

func isYes(response string) bool {
	return strings.EqualFold(response, "y") || strings.EqualFold(response, "yes")
}

// confirm prompts with question and returns nil if the response is yes.
func (c *console) confirm(ctx context.Context, question string) error {
	if !c.isInteractive() {
		return apperror.Invalid.Errorf("%s Add --yes to confirm", question)
	}
	if response, _ := c.promptLine(ctx, question+" [y/N] "); !isYes(response) {
		c.printStatus("Nothing was changed.")
		return exitFailed
	}
	return nil
}

// readSecret reads a secret from a no-echo prompt, or else all of standard input. Do not call it after promptLine.
func (c *console) readSecret(ctx context.Context, prompt string) (string, error) {
	if !isTerminal(c.stdin) {
		text, err := c.readFile("-")
		return string(text), err
	}
	fd := int(c.stdin.(*os.File).Fd())
	state, err := term.GetState(fd)
	if err != nil {
		return "", err
	}
	fmt.Fprint(c.err, prompt)
	defer fmt.Fprintln(c.err)
	secretCh := make(chan []byte, 1)
	go func() {
		text, _ := term.ReadPassword(fd) // a failure yields an empty secret, which is rejected
		secretCh <- text
	}()
	select {
	case text := <-secretCh:
		return string(text), nil
	case <-ctx.Done():
		_ = term.Restore(fd, state)
		return "", ctx.Err()
	}
}

// readFile returns a file, or standard input for "-".
func (c *console) readFile(path string) ([]byte, error) {
	source := c.stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, apperror.Invalid.Errorf("%w", err)
		}
		defer file.Close()
		source = file
	}
	data, err := io.ReadAll(io.LimitReader(source, maxFileBytes))
	if err != nil {
		return nil, apperror.Invalid.Errorf("%w", err)
	}
	return data, nil
}
