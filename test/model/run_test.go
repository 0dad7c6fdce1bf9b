//go:build model && unix

package model_test

import (
	"strings"
	"testing"
)

const (
	exitSucceeded = 0
	exitFailed    = 1
	exitWaiting   = 3
)

func TestRun_ReadsTicketAndReportsUsage(t *testing.T) {
	forEachAPI(t, func(t *testing.T, f fixture) {
		run := f.Run(exitSucceeded, "run", workflowFile, "--json", "--input", encodeInput(t, "Fetch ticket 101."))
		f.assertReceivedCalls(t, `fetch{"id":101}`)

		// The second turn's prompt starts with the first turn's, so the server has that prefix cached.
		usage := run.Get("usage")
		for _, key := range []string{"inputTokens", "cachedInputTokens", "outputTokens"} {
			if usage.Get(key).Int() <= 0 {
				t.Errorf("usage = %s, expected %s above 0", usage.Raw, key)
			}
		}
	})
}

func TestRun_ClosesTicketAfterApproval(t *testing.T) {
	forEachAPI(t, func(t *testing.T, f fixture) {
		run := f.Run(exitWaiting, "run", workflowFile, "--json", "--input", encodeInput(t, "Close ticket 101."))
		f.assertReceivedCalls(t)

		f.Run(exitSucceeded, "approval", "approve", run.Get("approvals.0.id").Str)
		f.Run(exitSucceeded, "resume", run.Get("id").Str)
		f.assertReceivedCalls(t, `close{"id":101}`)
	})
}

func TestRun_FailsImmediatelyOnContextOverflow(t *testing.T) {
	forEachAPI(t, func(t *testing.T, f fixture) {
		inputFile := f.WriteFile("input.json", encodeInput(t, strings.Repeat("The printer jams. ", 3000))) // 12,000 tokens
		run := f.Run(exitFailed, "run", workflowFile, "--json", "--input", "@"+inputFile)
		if strings.Contains(run.Stderr(), "Next attempt") {
			t.Errorf("the request was retried:\n%s", run.Stderr())
		}
		if err := run.Get("error"); err.Get("code").Str != "model_failed" || !strings.Contains(err.Get("message").Str, "context window") {
			t.Errorf(`error = %s, expected code "model_failed" and a message containing "context window"`, err.Raw)
		}
		f.assertReceivedCalls(t)
	})
}
