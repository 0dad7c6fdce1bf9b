//go:build model && unix

package model_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/mcpblock/mcpblock/internal/testing/testbin"
)

// startupTimeout includes the download and the conversion of the model.
const startupTimeout = 40 * time.Minute

// inferenceURL is the origin of the inference server that all tests share. It has one slot, so no test is parallel.
var inferenceURL string

func TestMain(m *testing.M) {
	if err := runWithInferenceServer(m); err != nil {
		log.Fatal(err)
	}
}

// runWithInferenceServer runs the tests while the script of "make local-model" serves on a free port.
func runWithInferenceServer(m *testing.M) error {
	port, err := findFreePort()
	if err != nil {
		return err
	}
	inferenceURL = "http://127.0.0.1:" + port

	logDirectory := filepath.Join(testbin.Root(), ".tools")
	if err := os.MkdirAll(logDirectory, 0o750); err != nil {
		return err
	}
	logFile, err := os.Create(filepath.Join(logDirectory, "local-model.log"))
	if err != nil {
		return err
	}
	defer logFile.Close()

	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	cmd := exec.Command(filepath.Join(testbin.Root(), "examples", "local-model", "serve.sh"))
	cmd.Env = append(os.Environ(), "LOCAL_MODEL_PORT="+port)
	cmd.Stdout, cmd.Stderr = logFile, logFile
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { cancel(errors.Join(errors.New("serve.sh exited"), cmd.Wait())) }()
	defer func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // fails only if the process has exited
		<-ctx.Done()
	}()

	startTime := time.Now()
	if err := waitUntilHealthy(ctx); err != nil {
		output, _ := os.ReadFile(logFile.Name())
		return fmt.Errorf("starting the inference server: %w\n%s", err, output[max(0, len(output)-3000):])
	}
	log.Printf("inference server ready after %s; log: %s", time.Since(startTime).Round(time.Second), logFile.Name())
	m.Run()
	return nil
}

func findFreePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), listener.Close()
}

func waitUntilHealthy(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startupTimeout)
	defer cancel()
	client := http.Client{Timeout: 10 * time.Second}
	for {
		if response, err := client.Get(inferenceURL + "/health"); err == nil {
			response.Body.Close()
			if response.StatusCode == http.StatusOK {
				return nil
			}
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(200 * time.Millisecond):
		}
	}
}
