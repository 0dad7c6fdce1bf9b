package secretscan_test

import (
	"strings"
	"testing"

	"github.com/mcpblock/mcpblock/internal/secretscan"
	"github.com/mcpblock/mcpblock/internal/testing/check"
)

func TestListArgumentKeys(t *testing.T) {
	const uuid, hex = "3f2b8c1e-7d4a-4e9b-a6c5-0d1e2f3a4b5c", "9f86d081884c7d659a2feaa0c55ad015"
	for commandLine, expected := range map[string]string{
		"-p abc123 " + hex:                             "abc123 " + hex,
		"--tenant=" + uuid + " -k=zq!7x9":              uuid + " zq!7x9",
		"https://" + hex + ".example.com/" + uuid:      uuid,
		"-p 8080:80 -p default -a --python3 -w /srv/1": "",
		"/srv/" + hex + " server-postgres@0.6.2":       "",
		"--region eu-west-1 --db analytics_2027_01":    "",
	} {
		check.Equal(t, commandLine, strings.Join(secretscan.ListArgumentKeys(strings.Fields(commandLine)), " "), expected)
	}
}
