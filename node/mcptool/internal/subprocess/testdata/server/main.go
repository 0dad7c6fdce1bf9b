// Command server is a stdio MCP server whose flags inject faults.
package main

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"
)

var (
	pidLogPath      = flag.String("journal", "", "append each process ID to this `file`")
	noisy           = flag.Bool("noisy", false, "print banners and logs first")
	fail            = flag.Bool("fail", false, "print the variable TOKEN and exit")
	refuse          = flag.Bool("refuse", false, "respond to initialize with an error")
	readyFile       = flag.String("gate", "", "do not respond until this `file` exists")
	discover        = flag.String("discover", "error", "handle server/discover with an `error`, silence or exit")
	ignoreTermDepth = flag.Int("stubborn", 0, "ignore SIGTERM and EOF on stdin, in a process chain of this `depth`")
)

func main() {
	flag.Parse()
	if *ignoreTermDepth > 0 {
		signal.Ignore(syscall.SIGTERM)
		defer time.Sleep(2 * time.Minute)
	}
	if file, err := os.OpenFile(*pidLogPath, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600); err == nil {
		fmt.Fprintln(file, os.Getpid())
	}
	if *ignoreTermDepth > 1 {
		spawnChild()
	}
	if *noisy {
		fmt.Printf("{\"level\":%q}\n", strings.Repeat("long", 1<<16))
		fmt.Print("warming up\n\n{\"level\":\"info\"}\r\n{\"jsonrpc\":\"2.0\",\"level\":\"info\"}\n[1]\n\uFEFF")
		fmt.Fprint(os.Stderr, strings.Repeat("chatter\n", 1<<17))
	}
	if *fail {
		fmt.Fprintf(os.Stderr, "the token %s has expired\n", os.Getenv("TOKEN"))
		os.Exit(7)
	}
	for *readyFile != "" {
		if _, err := os.Stat(*readyFile); err == nil {
			break
		}
		time.Sleep(5 * time.Millisecond)
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		handleRequest(lines.Bytes())
	}
}

// spawnChild starts a child that keeps the pipes open and, on Linux, leaves the process group.
func spawnChild() {
	cmd := exec.Command(os.Args[0], "-journal", *pidLogPath, "-stubborn", fmt.Sprint(*ignoreTermDepth-1))
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = os.Stdout, os.Stderr, detachAttr
	if err := cmd.Start(); err != nil {
		panic(err)
	}
}

func handleRequest(line []byte) {
	var request struct {
		ID     json.RawMessage
		Method string
		Params struct{ Name string }
	}
	if json.Unmarshal(line, &request) != nil || request.ID == nil {
		return
	}
	reply := func(key, value string) { fmt.Printf(`{%q:%s,"jsonrpc":"2.0","id":%s}`+"\n", key, value, request.ID) }
	switch {
	case request.Method == "server/discover" && *discover == "exit":
		os.Exit(1)
	case request.Method == "server/discover" && *discover == "no response":
	case request.Method == "initialize" && *refuse:
		reply("error", `{"code":-32603,"message":"no licence"}`)
	case request.Method == "initialize":
		reply("result", `{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"server","version":"1"}}`)
	case request.Method == "tools/list":
		var tools []string
		for _, name := range []string{"pid", "environ", "where", "large", "huge", "endless", "babble", "crash"} {
			tools = append(tools, fmt.Sprintf(`{"name":%q,"inputSchema":{"type":"object"}}`, name))
		}
		reply("result", `{"tools":[`+strings.Join(tools, ",")+`]}`)
	case request.Method == "tools/call":
		text, _ := json.Marshal(runTool(request.Params.Name))
		reply("result", `{"content":[{"type":"text","text":`+string(text)+`}]}`)
	default:
		reply("error", `{"code":-32601,"message":"no such method"}`)
	}
}

func runTool(tool string) string {
	switch tool {
	case "environ":
		return strings.Join(os.Environ(), "\n")
	case "where":
		dir, _ := os.Getwd()
		return dir + "\n" + strings.Join(flag.Args(), "\n")
	case "large":
		return strings.Repeat("x", 2<<20)
	case "huge":
		return strings.Repeat("x", 33<<20)
	case "endless":
		fmt.Print(`{"result":{"content":[{"type":"text","text":"`)
		fallthrough
	case "babble":
		for chunk := strings.Repeat("x", 1<<16); ; {
			fmt.Print(chunk)
		}
	case "crash":
		fmt.Fprintln(os.Stderr, "out of cheese")
		os.Exit(9)
	}
	return fmt.Sprint(os.Getpid())
}
