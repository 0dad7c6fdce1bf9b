//go:build unix

// Package chaos_test injects faults during runs and MCP clients' calls: kills, pauses, rate limits, outages, bursts and
// restores. It then checks the calls that a server received against the guard's invariants.
package chaos_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/mcpblock/mcpblock/internal/testing/check"
	"github.com/mcpblock/mcpblock/internal/testing/clitest"
	"github.com/mcpblock/mcpblock/internal/testing/pgtest"
)

var (
	long = flag.Bool("long", false, "run the long test: 1,050 kills on each of SQLite and Postgres")
	seed = flag.Uint64("seed", 1, "random seed for the faults and the model's tool calls")
)

const hostTimeout = 2 * time.Second

// plan is the amount of faults. Each round has one burst and ends with one restore.
type plan struct{ roundCount, killsPerRound, burstSize int }

func selectPlan() plan {
	if *long {
		return plan{roundCount: 3, killsPerRound: 350, burstSize: 450}
	}
	return plan{roundCount: 1, killsPerRound: 10, burstSize: 20}
}

// backupFunc backs up the database, and returns the function that restores it while no host is running.
type backupFunc func() (restore func())

func TestSQLite_KeepsInvariantsUnderFaults(t *testing.T) {
	t.Parallel()
	u := clitest.New(t)
	runRounds(t, selectPlan(), func() func() {
		backup := filepath.Join(t.TempDir(), "backup.db")
		u.Run(0, "backup", backup)
		return func() {
			for _, file := range check.Must(filepath.Glob(filepath.Join(u.Home, "mcpblock.db*"))) {
				check.NoError(t, os.Remove(file))
			}
			check.NoError(t, os.Rename(backup, filepath.Join(u.Home, "mcpblock.db")))
		}
	}, u, u)
}

func TestPostgres_KeepsInvariantsUnderFaults(t *testing.T) {
	t.Parallel()
	server, machineA, machineB := pgtest.StartServer(t), clitest.New(t), clitest.New(t) // with no shared directory
	useDatabase := func(name string) {
		machineA.Env = []string{"MCPBLOCK_DATABASE_URL=" + server.URL(name), "MCPBLOCK_VAULT_KEY=test-vault-key-01", fmt.Sprint("MCPBLOCK_HOST_TIMEOUT=", hostTimeout)}
		machineB.Env = machineA.Env
	}
	database := "postgres"
	useDatabase(database)
	runRounds(t, selectPlan(), func() func() {
		server.RunProgram("pg_dump", "--format=custom", "--file=dump", database)
		return func() {
			database += "_restored"
			server.RunProgram("createdb", database)
			server.RunProgram("pg_restore", "--dbname="+database, "dump")
			useDatabase(database)
		}
	}, machineA, machineB)
}

func runRounds(t *testing.T, p plan, backUp backupFunc, machines ...*clitest.User) {
	c := newCluster(t, machines)
	injector := faultInjector{cluster: c, random: rand.New(rand.NewPCG(*seed, 0)), counts: map[string]int{}}
	outcomes := map[string]int{}
	for round := range p.roundCount {
		load := startWorkload(t, c, round)
		injector.injectFaults(p.killsPerRound / 2)
		load.sendBurst(p.burstSize)
		restore := backUp()
		injector.injectFaults(p.killsPerRound - p.killsPerRound/2)
		load.finishRuns()
		checkInvariants(t, load, outcomes)

		c.killHosts()
		restore()
		checkRestore(t, c, outcomes)
		injector.counts["bursts"]++
		injector.counts["restores"]++
	}
	t.Logf("seed %d: %v; %v", *seed, injector.counts, outcomes)
}
