package workflow

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpblock/mcpblock/host/internal/workflow/expression"
	"github.com/mcpblock/mcpblock/node"
	"github.com/mcpblock/mcpblock/schema"
)

// The types of trigger.
const (
	Manual  = "manual"
	Webhook = "webhook"
	Cron    = "cron"
)

// The values of [CronParams.Overlap].
const (
	OverlapSkip  = "skip"
	OverlapAllow = "allow"
)

// Trigger is a way for a stored workflow to start, once it is enabled.
type Trigger struct {
	ID     string          `json:"id"`
	Type   string          `json:"type"`
	Params json.RawMessage `json:"params,omitempty"`
}

// CronParams is the schedule of a [Cron] trigger.
type CronParams struct {
	// Spec has six fields, seconds first, or is a descriptor such as "@every 5m".
	Spec     string          `json:"schedule"`
	Timezone string          `json:"timezone"`
	Overlap  string          `json:"overlap"`
	Input    json.RawMessage `json:"input"`
}

// TriggerSpecs describes the triggers.
func TriggerSpecs() []node.Spec {
	return []node.Spec{{
		Type: Manual, Label: "Manual", Summary: "Starts on demand.",
		Help:   "Any workflow can be started from the editor, the command line or the API. This trigger only documents that.",
		Fields: schema.Fields{}, Examples: []node.Example{},
	}, {
		Type: Webhook, Label: "Webhook", Summary: "Starts on an HTTP request, with its JSON body as the input.",
		Help: "Enabling the workflow gives this trigger a secret, which is shown once. Send it as a bearer token in a POST to /hooks/WORKFLOW/TRIGGER.\n\n" +
			"Requests with the same Idempotency-Key header start only one run.",
		Fields: schema.Fields{}, Examples: []node.Example{},
	}, {
		Type: Cron, Label: "Schedule", Summary: "Starts on a cron schedule.",
		Help: "The schedule runs while the workflow is enabled and mcpblock serve is running. It acts as the user who enabled it.\n\n" +
			"If ticks cannot start on time, the latest starts as soon as possible, up to an hour late. The others are recorded as skipped.",
		Fields: schema.Fields{
			{
				Key: "schedule", Label: "Schedule", Kind: schema.Text, Required: true, Placeholder: "0 9 * * MON-FRI",
				Help: "Five cron fields, or six with seconds first, or @hourly, @daily, @weekly, @monthly, @yearly or @every 10m.",
			},
			{Key: "timezone", Label: "Time zone", Kind: schema.Text, Default: json.RawMessage(`"UTC"`), Help: "A name such as Europe/Paris."},
			{
				Key: "overlap", Label: "Overlap", Kind: schema.Choice, Default: json.RawMessage(`"skip"`), Help: "What to do while the previous run of this trigger is unfinished.",
				Options: []schema.Option{{Value: OverlapSkip, Label: "Wait, and skip all but the latest tick"}, {Value: OverlapAllow, Label: "Start another run"}},
			},
			{Key: "input", Label: "Input", Kind: schema.JSON, Default: json.RawMessage("{}"), Help: "The input of each run. Expressions are not supported."},
		},
		Examples: []node.Example{{
			Title:  "Weekday mornings",
			Params: json.RawMessage(`{"schedule":"0 9 * * MON-FRI","timezone":"Europe/Paris","input":{"question":"What is overdue?"}}`),
		}},
	}}
}

// HasTriggers reports whether w has a trigger that requires enabling.
func (w *Workflow) HasTriggers() bool {
	return slices.ContainsFunc(w.Triggers, func(t Trigger) bool { return t.Type != Manual })
}

// Cron returns the params of a checked trigger, if it is a [Cron].
func (t Trigger) Cron() (CronParams, bool) {
	if t.Type != Cron {
		return CronParams{}, false
	}
	params, _ := t.decodeCron()
	return params, true
}

func (t Trigger) decodeCron() (CronParams, schema.Diagnostics) {
	var params CronParams
	spec, _ := FindSpec(TriggerSpecs(), Cron)
	diagnostics := spec.Fields.Decode(t.Params, &params)
	fields := strings.Fields(params.Spec)
	if len(fields) == 5 {
		fields = slices.Insert(fields, 0, "0")
	}
	params.Spec = strings.Join(fields, " ")
	if params.Timezone == "" {
		params.Timezone = "UTC"
	}
	return params, diagnostics
}

func checkTriggers(triggers []Trigger) (diagnostics schema.Diagnostics) {
	seen := map[string]bool{}
	for i, t := range triggers {
		var triggerDiagnostics schema.Diagnostics
		if message := ValidateName(t.ID); message != "" {
			triggerDiagnostics.Errorf("id", "%s", message)
		} else if seen[t.ID] {
			triggerDiagnostics.Errorf("id", "duplicate trigger id %q", t.ID)
		}
		seen[t.ID] = true
		switch spec, ok := FindSpec(TriggerSpecs(), t.Type); {
		case !ok:
			triggerDiagnostics.Errorf("type", "must be manual, webhook or cron%s", schema.DidYouMean(t.Type, listTypes(TriggerSpecs())))
		case t.Type == Cron:
			triggerDiagnostics = append(triggerDiagnostics, t.checkCron().Under("params")...)
		default:
			triggerDiagnostics = append(triggerDiagnostics, spec.Fields.Check(t.Params).Under("params")...)
		}
		diagnostics = append(diagnostics, triggerDiagnostics.Under(strconv.Itoa(i))...)
	}
	return diagnostics
}

func (t Trigger) checkCron() schema.Diagnostics {
	params, diagnostics := t.decodeCron()
	var ruleDiagnostics schema.Diagnostics
	expression.ForEach(params.Input, func(path, _ string) {
		ruleDiagnostics.Errorf(strings.TrimSuffix("input."+path, "."), "does not support expressions; use a literal value")
	})
	if _, err := time.LoadLocation(params.Timezone); err != nil || params.Timezone == "Local" {
		ruleDiagnostics.Errorf("timezone", "%.80q is not a time zone; use a name such as Europe/Paris or UTC", params.Timezone)
	}
	if _, err := parseSchedule(params.Spec, time.UTC); err != nil {
		ruleDiagnostics.Errorf("schedule", "%v", err)
	}
	return MergeDiagnostics(diagnostics, ruleDiagnostics)
}
