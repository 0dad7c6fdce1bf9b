package endpoint

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/mcpblock/mcpblock/host/internal/model"
	"github.com/mcpblock/mcpblock/node"
)

// errorPatterns recognise causes that the status code does not distinguish. They are matched in the whole body.
type errorPatterns struct {
	exhaustedQuota, oversizedRequest, contextOverflow, invalidKey, rejectedGeneration, unsupportedRequest, retryDelay *regexp.Regexp
}

var getErrorPatterns = sync.OnceValue(func() errorPatterns {
	compile := func(alternatives ...string) *regexp.Regexp {
		return regexp.MustCompile("(?i)" + strings.Join(alternatives, "|"))
	}
	return errorPatterns{
		exhaustedQuota: compile(`insufficient_quota`, `(spend|usage)_limit_(exceeded|reached)`, `credit.balance`, `billing_(not_active|error|hard_limit)`,
			`insufficient (balance|credits)`, `"quotaId":\s*"\w*PerDay`, `limit: 0[^.\d]`),
		oversizedRequest: compile(`request too large for`),
		contextOverflow: compile(`context_length_exceeded`, `exceed_context_size`, `(prompt|input) is too long`, `maximum (context|prompt) length`,
			`exceeds? the (\w+ )?context (window|size|length|limit)`, `input token count.{0,40}exceeds`),
		invalidKey: compile(`api_key_invalid`, `api key not valid`, `pass a valid api key`, `incorrect api key`),
		rejectedGeneration: compile(`tool_use_failed`, `json_validate_failed`, `output_parse_failed`, `malformed_function_call`,
			`(error parsing|failed to parse) (tool call|input at pos)`),
		unsupportedRequest: compile(`requires --jinja`, `jinja exception`, `image input is not supported`, `schema conversion failed`),
		retryDelay:         compile(`(?:"retryDelay":\s*"|(?:try again|retry) (?:in|after) )((?:\d+(?:\.\d+)? ?(?:ms|s|m|h))+)`),
	}
})

// statusOfErrorType gives the HTTP status that an error inside a successful response stands for.
var statusOfErrorType = map[string]int{
	"invalid_request_error": 400, "invalid_prompt": 400, "authentication_error": 401, "permission_error": 403, "not_found_error": 404,
	"rate_limit_error": 429, "rate_limit_exceeded": 429, "too_many_requests": 429, "slow_down": 429,
	"api_error": 500, "server_error": 500, "server_is_overloaded": 503, "service_unavailable_error": 503, "timeout_error": 504, "overloaded_error": 529,
}

// findError returns the part of a body or event that describes an error, in any of the shapes that servers use.
func findError(payload gjson.Result) gjson.Result {
	paths := []string{"error", "response.error", "choices.0.error"}
	if payload.IsArray() {
		paths = []string{"0.error"}
	}
	for _, path := range paths {
		if found := payload.Get(path); found.IsObject() && found.Raw != "{}" || found.Str != "" {
			return found
		}
	}
	if payload.Get("type").Str == "error" || payload.Get("object").Str == "error" {
		return payload
	}
	return gjson.Result{}
}

func isErrorPayload(payload gjson.Result) bool {
	return strings.Contains(payload.Raw, `"error"`) && findError(payload).Exists()
}

// classifyServerError turns an error response into a [model.Error]. With status
// 200, body reports the error. throttled says that the server asks all clients to slow down.
func classifyServerError(status int, header http.Header, body, keyHint string) (failure *model.Error, throttled bool) {
	payload := gjson.Parse(body)
	summary := strings.TrimSpace(fmt.Sprint("HTTP ", status, " ", http.StatusText(status)))
	if status == http.StatusOK {
		summary, status = "the server reported an error in place of a reply", inferStatus(findError(payload))
	}
	if message := findErrorMessage(payload, body); message != "" {
		summary += ": " + message
	}
	failure = &model.Error{Message: summary, Status: status, Body: body}
	addHint := func(hint string) { failure.Message += "; " + hint }

	switch patterns := getErrorPatterns(); {
	case status == http.StatusPaymentRequired || patterns.exhaustedQuota.MatchString(body):
		addHint("the account's quota or credit is exhausted, so add credit or raise its limit at the provider")
	case status == http.StatusUnauthorized || status == http.StatusForbidden || patterns.invalidKey.MatchString(body):
		failure.Code = node.AuthFailed
		addHint(keyHint)
	case patterns.rejectedGeneration.MatchString(body):
		failure.Kind, failure.Correction = model.Defective, "Your reply was malformed and was discarded. Reply again, with valid JSON that matches the schema."
	case status != http.StatusTooManyRequests && patterns.contextOverflow.MatchString(body):
		addHint(ContextOverflowRemedy)
	case status == http.StatusRequestEntityTooLarge || patterns.oversizedRequest.MatchString(body):
		addHint("offer fewer tools, or lower maxResultKB")
	case status == 0: // the generation failed for a cause that is not stated
		failure.Kind = model.Defective
	case isTransientStatus(status) && !patterns.unsupportedRequest.MatchString(body):
		failure.Kind, failure.RetryAfter = model.Transient, parseRetryAfter(header, body)
		throttled = status == http.StatusTooManyRequests || failure.RetryAfter > 0
	case status == http.StatusNotFound:
		addHint("check model.name and baseUrl")
	case status/100 == 3:
		addHint("the redirect was not followed, so set baseUrl to the final URL")
	default:
		addHint("check the agent's model params, and that the model and the server support tools")
	}
	return failure, throttled
}

// ContextOverflowRemedy explains a request that the model's context window cannot hold.
const ContextOverflowRemedy = "the conversation exceeds the model's context window, so offer fewer tools, lower maxResultKB, or use a larger context"

func isTransientStatus(status int) bool {
	switch status {
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusTooEarly, http.StatusTooManyRequests:
		return true
	case http.StatusNotImplemented, http.StatusHTTPVersionNotSupported:
		return false
	}
	return status >= 500
}

// inferStatus returns the HTTP status that an error object stands for, or 0.
func inferStatus(details gjson.Result) int {
	for _, key := range []string{"code", "status", "type"} {
		value := details.Get(key)
		if status := int(value.Int()); status >= 400 && status < 600 {
			return status
		}
		if status := statusOfErrorType[value.Str]; status != 0 {
			return status
		}
	}
	return 0
}

func findErrorMessage(payload gjson.Result, body string) string {
	details := findError(payload)
	for _, message := range []gjson.Result{details.Get("message"), details, payload.Get("message"), payload.Get("detail")} {
		if message.Str != "" {
			return model.Excerpt(message.Str)
		}
	}
	return model.Excerpt(body)
}

// parseRetryAfter returns the delay that a response requests in a header or in its body, or 0.
func parseRetryAfter(header http.Header, body string) time.Duration {
	const maxSeconds = 365 * 24 * 60 * 60 // keeps the conversion from overflowing
	value := header.Get("Retry-After")
	seconds, err := strconv.ParseFloat(value, 64)
	if milliseconds, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); err == nil {
		seconds = milliseconds / 1000
	} else if date, err := http.ParseTime(value); err == nil {
		seconds = time.Until(date).Seconds()
	}
	if err != nil && seconds == 0 {
		for _, match := range getErrorPatterns().retryDelay.FindAllStringSubmatch(body, 4) {
			delay, _ := time.ParseDuration(strings.ToLower(strings.ReplaceAll(match[1], " ", "")))
			seconds = max(seconds, delay.Seconds())
		}
	}
	if seconds > 0 { // false for NaN
		return time.Duration(min(seconds, maxSeconds) * float64(time.Second))
	}
	return 0
}
