package history

import (
	"context"

	"github.com/mcpblock/mcpblock/host/internal/database"
)

// filterByServer restricts where to the calls of server: the registered server with that name or, if there is none,
// the deleted servers with that name and the unregistered server with that address.
func (s *Service) filterByServer(ctx context.Context, where *database.Filter, server string) error {
	id, found, err := database.QueryOne(ctx, s.db, database.Value[string], `SELECT id FROM servers WHERE name = $1`, server)
	if found || err != nil {
		where.Equal("server", id)
		return err
	}
	ids, err := database.QueryAll(ctx, s.db, database.Value[string], `SELECT id FROM deleted_servers WHERE name = $1`, server)
	where.In("server", append(ids, server))
	return err
}

// LoadServerNames returns the current name of each registered server, by id. A record holds the name at the time of its
// call, which may since have been given to another server.
func LoadServerNames(ctx context.Context, q database.Querier) (map[string]string, error) {
	rows, err := database.QueryAll(ctx, q, func(row *[2]string) []any { return []any{&row[0], &row[1]} }, `SELECT id, name FROM servers`)
	names := make(map[string]string, len(rows))
	for _, row := range rows {
		names[row[0]] = row[1]
	}
	return names, err
}
