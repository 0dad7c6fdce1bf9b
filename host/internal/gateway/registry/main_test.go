package registry_test

import (
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/gateway/gatewaytest"
)

func TestMain(m *testing.M) { gatewaytest.RunTests(m) }
