package httpapi

import (
	"context"
	"net/http"
	"time"

	"github.com/mcpblock/mcpblock/host"
	"github.com/mcpblock/mcpblock/host/internal/access"
	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/history"
)

// CallQuery is the query string that filters calls.
type CallQuery struct {
	Server string      `query:"server" doc:"A registered server's name, or the address of one that is not registered."`
	Tool   string      `query:"tool"`
	Status host.Status `query:"status"`
	Since  time.Time   `query:"since"`
	Until  time.Time   `query:"until"`
}

func (q CallQuery) toFilter(p PageParams) history.Filter {
	return history.Filter{Server: q.Server, Tool: q.Tool, Status: q.Status, Since: q.Since, Until: q.Until, Cursor: p.Cursor, Limit: p.Limit}
}

func (s *Server) registerHistoryRoutes() {
	calls, read := s.app.History, requirePermission(access.ViewServerDetails)

	registerJSON(s, newAPIRoute("GET /history", "listCalls", read, "List calls, newest first, without their results"),
		func(ctx context.Context, a access.Actor, in *struct {
			CallQuery
			PageParams
		}) (database.Page[history.Call], error) {
			return calls.List(ctx, a, in.toFilter(in.PageParams))
		})
	registerRaw(s, newAPIRoute("GET /history/export", "exportCalls", read, "Export calls as JSON Lines"), "application/jsonl",
		func(x *requestState, in *CallQuery) error {
			file := attachmentWriter{requestState: x, fileName: "history.jsonl"}
			err := calls.Export(x.request.Context(), x.actor, in.toFilter(PageParams{}), &file)
			if err != nil && file.started {
				_ = s.toProblem(x, err)
				panic(http.ErrAbortHandler) // so that the client detects the truncated file
			}
			return err
		})
	registerJSON(s, newAPIRoute("GET /history/activity", "getActivity", read, "Sum up a server's calls by period, for a chart"),
		func(ctx context.Context, a access.Actor, in *struct {
			Server  string `query:"server" required:"true"`
			Minutes int32  `query:"minutes" default:"60" minimum:"1" maximum:"44640" doc:"The length of a period."`
			Count   int    `query:"count" default:"24"`
		}) ([]history.Period, error) {
			return calls.AggregateActivity(ctx, a, in.Server, time.Duration(in.Minutes)*time.Minute, in.Count)
		})
}

// attachmentWriter sets Content-Disposition on the first write.
type attachmentWriter struct {
	*requestState
	fileName string
	started  bool
}

func (d *attachmentWriter) Write(p []byte) (int, error) {
	if !d.started {
		d.started = true
		d.Header().Set("Content-Disposition", "attachment; filename="+d.fileName)
	}
	return d.requestState.Write(p)
}
