package history_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/database/databasetest"
	"github.com/mcpblock/mcpblock/host/internal/history"
)

func TestService_QueriesCallsAndRejectsDuplicateClaims(t *testing.T) {
	databasetest.ForEachBackend(t, func(t *testing.T, db *database.DB) {
		ctx, service, admin := t.Context(), history.New(db), access.Local()
		start := time.Now().Add(-time.Minute)
		newCall := func(i int, status host.Status) history.Call {
			return history.Call{Attempt: host.Attempt{
				CallID: host.CallID{Run: "r", Position: i}, Server: []string{"a", "b"}[i%2], Tool: fmt.Sprint("tool", i%3), Status: status,
				Arguments: []byte(`{}`), Started: start.Add(time.Duration(i/4) * time.Second), Duration: time.Second, // four calls per timestamp
			}}
		}
		for i := range 12 {
			if err := history.Save(ctx, db, 1, newCall(i, map[bool]host.Status{true: host.Succeeded, false: host.Failed}[i < 9])); err != nil {
				t.Fatal(err)
			}
		}
		for expected, filter := range map[string]history.Filter{
			"[11 10 9 8 7 6 5 4 3 2 1 0]": {},
			"[9 3]":                       {Server: "b", Tool: "tool0"},
			"[11 10 9]":                   {Status: host.Failed},
			"[7 6 5 4]":                   {Since: start.Add(time.Second), Until: start.Add(2 * time.Second)},
			"[]":                          {Tool: "' OR 1=1 --"},
		} {
			var got []int
			for filter.Limit = 3; ; {
				page, err := service.List(ctx, admin, filter)
				if err != nil {
					t.Fatal(err)
				}
				for _, c := range page.Items {
					got = append(got, c.Position)
				}
				if filter.Cursor = page.Next; page.Next == "" {
					break
				}
			}
			if fmt.Sprint(got) != expected {
				t.Errorf("got %v, expected %s", got, expected)
			}
		}
		var lines strings.Builder
		if err := service.Export(ctx, admin, history.Filter{Server: "a"}, &lines); err != nil || strings.Count(lines.String(), "\n") != 6 {
			t.Errorf("got export %s, error %v, expected 6 lines", lines.String(), err)
		}
		periods, err := service.AggregateActivity(ctx, admin, "b", time.Hour, 2)
		if err != nil || periods[0].Calls+periods[1].Calls != 6 || periods[0].Errors+periods[1].Errors != 2 || max(periods[0].MeanDuration, periods[1].MeanDuration) != time.Second {
			t.Errorf("got periods %+v, error %v, expected 6 calls, 2 errors and a mean of 1s", periods, err)
		}

		_ = history.Save(ctx, db, 1, newCall(12, host.Pending))
		for i, expected := range []error{nil, nil, host.ErrClaimed, host.ErrClaimed} {
			if err := history.Claim(ctx, db, 2, newCall([]int{12, 13, 13, 0}[i], host.Claimed)); !errors.Is(err, expected) {
				t.Errorf("claim %d: got %v, expected %v", i, err, expected)
			}
		}
	})
}
