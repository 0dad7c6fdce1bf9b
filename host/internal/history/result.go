package history

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/node"
)

// resultColumn is stored separately from the entry column, so that list queries need not read results.
type resultColumn struct {
	Result node.Result  `json:"result"`
	Whole  *node.Result `json:"whole"`
	// Shared has the strings that are left out of Result because Whole contains them.
	Shared []sharedPrefix `json:"shared,omitempty"`
}

// sharedPrefix states that the payload of a part of the truncated result is a prefix of one in the whole result.
type sharedPrefix struct {
	PartIndex      int `json:"part"`
	WholePartIndex int `json:"wholePart"`
	Length         int `json:"length"`
}

// minSharedBytes is the length below which a payload is stored twice.
const minSharedBytes = 4 << 10

// getPayload returns the field that has the content of p.
func getPayload(p *node.Part) *string {
	if p.Type == node.TextPart {
		return &p.Text
	}
	return &p.Data
}

func newResultColumn(a host.Attempt) resultColumn {
	column := resultColumn{Result: a.Result, Whole: a.Whole}
	if a.Whole == nil {
		return column
	}
	searchStart := 0 // truncation keeps the order of the parts
	for i := range a.Result.Content {
		payload := *getPayload(&a.Result.Content[i])
		for j := searchStart; len(payload) >= minSharedBytes && j < len(a.Whole.Content); j++ {
			if strings.HasPrefix(*getPayload(&a.Whole.Content[j]), payload) {
				if column.Shared == nil {
					column.Result.Content = slices.Clone(a.Result.Content)
				}
				*getPayload(&column.Result.Content[i]) = ""
				column.Shared, searchStart = append(column.Shared, sharedPrefix{i, j, len(payload)}), j+1
				break
			}
		}
	}
	return column
}

// resultScanner scans a result column into an attempt.
type resultScanner struct{ attempt *host.Attempt }

func (s resultScanner) Scan(src any) error {
	var column resultColumn
	if err := database.JSON(&column).Scan(src); err != nil {
		return err
	}
	for _, shared := range column.Shared {
		payload := *getPayload(&column.Whole.Content[shared.WholePartIndex])
		*getPayload(&column.Result.Content[shared.PartIndex]) = payload[:min(shared.Length, len(payload))]
	}
	s.attempt.Result, s.attempt.Whole = column.Result, column.Whole
	return nil
}

// maxUnreservedBytes is the size of the largest result column that ListByRun reads without a reservation.
const maxUnreservedBytes = 256 << 10

// ListByRun returns the calls of run whose revision is greater than afterRevision, ordered by start time. If some have
// large results, it first calls reserve with their total size.
func ListByRun(ctx context.Context, q database.Querier, run string, afterRevision int64, reserve func(byteCount int) error) ([]Call, error) {
	const fromCalls = ` FROM calls WHERE run = $1 AND revision > $2 ORDER BY started_at, seq`
	calls, err := database.QueryAll(ctx, q, func(c *Call) []any { return append(scanTargetsWithResults(c), &c.resultBytes) },
		`SELECT entry, CASE WHEN octet_length(result) <= $3 THEN result END, octet_length(result)`+fromCalls, run, afterRevision, maxUnreservedBytes)
	omittedBytes := 0
	for _, c := range calls {
		if c.resultBytes > maxUnreservedBytes {
			omittedBytes += c.resultBytes
		}
	}
	if omittedBytes == 0 {
		return calls, err
	}
	if err := reserve(omittedBytes); err != nil {
		return nil, err
	}
	return database.QueryAll(ctx, q, scanTargetsWithResults, `SELECT entry, result`+fromCalls, run, afterRevision)
}

// LoadCall returns the call id, which must exist.
func LoadCall(ctx context.Context, q database.Querier, id host.CallID) (Call, error) {
	c, found, err := database.QueryOne(ctx, q, scanTargetsWithResults, `SELECT entry, result FROM calls WHERE run = $1 AND node = $2 AND turn = $3 AND position = $4`,
		id.Run, FormatNodeKey(id.Node, id.Instance), id.Turn, id.Position)
	if !found {
		return c, cmp.Or(err, fmt.Errorf("the call of node %s in run %s is missing from the database", id.Node, id.Run))
	}
	return c, nil
}
