package approval

import (
	"cmp"
	"context"

	"github.com/mcpblock/mcpblock/host/internal/history"
)

// updateServerNames sets Server to the current name of each approval's server, unless that server has been deleted.
func (s *Service) updateServerNames(ctx context.Context, approvals []Approval) error {
	names, err := history.LoadServerNames(ctx, s.db)
	for i := range approvals {
		approvals[i].Server = cmp.Or(names[approvals[i].ServerID], approvals[i].Server)
	}
	return err
}
