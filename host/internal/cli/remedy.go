package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mcpblock/mcpblock/schema"
)

type remedyParams map[string]string

// remedyFormatters words each action as a clause that follows an error message.
var remedyFormatters = map[schema.Action]func(p remedyParams) string{
	schema.StoreCredential: func(p remedyParams) string {
		command := joinNonEmpty(" ", "mcpblock connection add NAME --type", p.quoteParam("type", "TYPE"), "--origin", p.quoteParam("origin", "URL"),
			p.formatFlag("header"), p.formatFlag("query"), stringIf(p["type"] == "basic", "--user USER"))
		return "store the secret with `" + command + "`, and set " + cmp.Or(p["field"], "connection") + " to NAME"
	},
	schema.CheckCredential: func(remedyParams) string { return "check its connection, or store one with `mcpblock connection add`" },
	schema.AddConnection: func(p remedyParams) string {
		return "add it with: mcpblock connection add " + p.quoteParam("connection", "NAME")
	},
	schema.EditConnection: func(p remedyParams) string {
		return "update it with: mcpblock connection edit " + p.quoteParam("connection", "NAME")
	},
	schema.SignIn: func(p remedyParams) string {
		return "sign in again with: mcpblock connection sign-in " + p.quoteParam("connection", "NAME")
	},
	schema.NameHeaders: func(remedyParams) string { return "put --header NAME for each in place of --header HEADER" },

	schema.EditServer: func(p remedyParams) string {
		return "update it with: mcpblock server edit " + p.quoteParam("server", "NAME")
	},
	schema.UseAPIKey: func(p remedyParams) string {
		return "give it as an API key, with --auth api-key --header " + p.quoteParam("header", "NAME")
	},
	schema.ReviewTools: func(p remedyParams) string {
		return "review the changes with: mcpblock server diff " + p.quoteParam("server", "NAME")
	},
	schema.MarkRead: func(p remedyParams) string {
		return stringIf(p["server"] == "", "register the server, then ") + "mark the tools that only read with: mcpblock server tools " + p.quoteParam("server", "NAME") + " --mark-read A,B"
	},
	schema.RegisterServer: func(remedyParams) string {
		return "store the URL encrypted with `mcpblock server add NAME --url URL`, and use server: NAME in place of url"
	},
	schema.ImportServer: func(remedyParams) string { return "`mcpblock server import` registers its server" },

	schema.ImportN8N:         func(remedyParams) string { return "`mcpblock import n8n` turns its MCP nodes into blocks" },
	schema.StartFromExample:  func(remedyParams) string { return "`mcpblock example workflow` prints a workflow to start from" },
	schema.AddWorkflow:       func(remedyParams) string { return "`mcpblock workflow apply` stores one" },
	schema.SelectEnvironment: func(remedyParams) string { return "select it when starting the run, with --env" },
	schema.ShowRun: func(p remedyParams) string {
		return "inspect it with: mcpblock runs show " + p.quoteParam("run", "RUN")
	},

	schema.AddUser:    func(remedyParams) string { return "`mcpblock user add` adds one" },
	schema.ListTokens: func(remedyParams) string { return "`mcpblock token list` shows the ids" },
}

// quoteParam returns the param key as one shell word, or placeholder if it is not set.
func (p remedyParams) quoteParam(key, placeholder string) string {
	value := cmp.Or(p[key], placeholder)
	if strings.Trim(strings.ToLower(value), "abcdefghijklmnopqrstuvwxyz0123456789._-:/") == "" {
		return value
	}
	return "'" + strings.ReplaceAll(value, "'", `'\''`) + "'"
}

// formatFlag returns the param key as a flag of the same name, or "" if it is not set.
func (p remedyParams) formatFlag(key string) string {
	return stringIf(p[key] != "", "--"+key+" "+p.quoteParam(key, ""))
}

// formatRemedy returns the wording of remedy on one line, or "" if remedy is nil or its action is unknown.
func formatRemedy(remedy *schema.Remedy) string {
	if remedy == nil || remedyFormatters[remedy.Action] == nil {
		return ""
	}
	return truncateLine(remedyFormatters[remedy.Action](remedy.Params), 800)
}

func appendRemedy(message string, remedy *schema.Remedy) string {
	return joinNonEmpty("; ", message, formatRemedy(remedy))
}

// formatError returns the text of err with its remedy, or with the remedy of each of its diagnostics.
func formatError(err error) string {
	diagnostics, ok := errors.AsType[schema.Diagnostics](err)
	if !ok {
		return appendRemedy(err.Error(), schema.RemedyOf(err))
	}
	worded := slices.Clone(diagnostics)
	for i, d := range worded {
		worded[i].Message = appendRemedy(d.Message, d.Remedy)
	}
	return strings.Replace(err.Error(), diagnostics.Error(), worded.Error(), 1)
}

func (c *cli) printDiagnostics(diagnostics schema.Diagnostics) {
	if len(diagnostics) > 0 {
		c.printStatus("%s", formatError(diagnostics))
	}
}

// printWarnings prints warnings, followed by the remedies for them.
func (c *cli) printWarnings(warnings []string, remedies ...*schema.Remedy) {
	for _, warning := range warnings {
		c.printStatus("warning: %s", truncateLine(warning, 400))
	}
	printRemedies(c.err, remedies...)
}

func printRemedies(w io.Writer, remedies ...*schema.Remedy) {
	for _, remedy := range remedies {
		if text := formatRemedy(remedy); text != "" {
			fmt.Fprintf(w, "  %s\n", text)
		}
	}
}
