// Package notify sends events that require user action to a webhook. A notice is stored in the transaction that causes
// it and sent afterwards, so a crash loses none.
package notify

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/database"
	"github.com/mcpblock/mcpblock/host/internal/settings"
	"github.com/mcpblock/mcpblock/node"
)

// Event is a kind of notice.
type Event string

// The events.
const (
	ApprovalPending Event = "approval_pending"
	RunFailed       Event = "run_failed"
	NeedsAttention  Event = "needs_attention"
)

// Notice is the body of the webhook's request. Slack reads Text and ignores the rest.
type Notice struct {
	Text     string `json:"text"`
	Event    Event  `json:"event"`
	Run      string `json:"run"`
	Workflow string `json:"workflow,omitempty"`
	Approval string `json:"approval,omitempty"`
	Link     string `json:"link,omitempty"`
	// Markdown is always false, which tells Slack to show Text as it is.
	Markdown bool `json:"mrkdwn"`
}

const (
	requestTimeout = 10 * time.Second
	maxAttempts    = 12 // spread over about 8 hours
	maxTextLength  = 1500
)

// slackEscaper prevents a name or a server's message from injecting a Slack link or mention.
var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// Enqueue queues a notice, if a webhook is set.
func Enqueue(ctx context.Context, tx database.Querier, n Notice) error {
	s, err := settings.Current(ctx, tx)
	if err != nil || s.NotifyOrigin == "" {
		return err
	}
	n.Text = slackEscaper.Replace(fmt.Sprintf("%.*s", maxTextLength, n.Text))
	switch {
	case s.PublicURL == "":
	case n.Approval != "":
		n.Link = s.PublicURL + "/approvals/" + n.Approval
	case n.Workflow != "": // a call from an MCP client has no run to show
		n.Link = s.PublicURL + "/runs/" + n.Run
	}
	if n.Link != "" {
		n.Text += "\n<" + n.Link + ">"
	}
	_, err = tx.Exec(ctx, `INSERT INTO notices (id, made_at, body) VALUES ($1, $2, $3)`, rand.Text(), database.TimeValue(time.Now()), database.JSON(n))
	return err
}

// Sender delivers queued notices.
type Sender struct {
	DB       *database.DB
	Settings *settings.Service
	Log      *slog.Logger
}

type queuedNotice struct {
	id, body string
	attempts int
}

// Deliver sends the notices that are due, oldest first, and stops at the first delivery failure.
func (s Sender) Deliver(ctx context.Context) error {
	due, err := database.QueryAll(ctx, s.DB, func(n *queuedNotice) []any { return []any{&n.id, &n.body, &n.attempts} },
		`SELECT id, body, tries FROM notices WHERE retry_at <= $1 ORDER BY made_at LIMIT 100`, database.TimeValue(time.Now()))
	if err != nil {
		return err
	}
	for _, n := range due {
		// Scheduling the next attempt first prevents other hosts from sending the same notice.
		retryAt := time.Now().Add((requestTimeout + 5*time.Second) << n.attempts)
		claimedRows, err := s.DB.Exec(ctx, `UPDATE notices SET tries = tries + 1, retry_at = $1 WHERE id = $2 AND tries = $3`, database.TimeValue(retryAt), n.id, n.attempts)
		if err != nil {
			return err
		} else if claimedRows == 0 {
			continue
		}
		if err := s.postNotice(ctx, n.body); err != nil && n.attempts+1 < maxAttempts {
			return fmt.Errorf("webhook delivery failed and serve will retry it: %w", err)
		} else if err != nil {
			s.Log.Error("notice dropped after the last delivery attempt", "notice", n.body, "error", err)
		}
		if _, err := s.DB.Exec(ctx, `DELETE FROM notices WHERE id = $1`, n.id); err != nil {
			return err
		}
	}
	return nil
}

func (s Sender) postNotice(ctx context.Context, body string) error {
	if current, err := settings.Current(ctx, s.DB); err != nil || current.NotifyOrigin == "" {
		return err
	}
	webhookURL, err := s.Settings.NotifyURL(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, webhookURL, strings.NewReader(body))
	if err != nil {
		return errors.New("notifyUrl is not a valid URL")
	}
	request.Header.Set("Content-Type", "application/json")
	// An administrator configured the URL, so it may resolve to a private IP address. Redirects are not followed.
	response, err := node.Network{Private: true}.Transport().RoundTrip(request)
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the webhook returned HTTP %d", response.StatusCode)
	}
	return nil
}
