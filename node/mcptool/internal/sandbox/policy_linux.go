package sandbox

import (
	"bytes"
	"encoding/base64"
	"encoding/gob"
	"fmt"
	"os/exec"
	"runtime"

	"github.com/mcpblock/mcpblock/node"
)

// policy is what the parent passes to the helper process. Its paths are absolute, and only the last component of a
// Pinned path may be a symbolic link.
type policy struct {
	Mechanism node.SandboxMechanism
	// Hidden are directories, none of which contains another.
	Hidden []string
	// Exposed are paths below Hidden that stay accessible.
	Exposed []string
	// Pinned are the directories and symbolic links that lead to Hidden. If a server could rename one, the next server
	// would find the hidden files at a path that its policy does not cover.
	Pinned []string
}

// Prepare adapts the directory, environment and process attributes of cmd to config. It returns the argument for
// [Enter], which is empty if nothing is isolated.
func Prepare(cmd *exec.Cmd, config node.Sandbox) (encodedPolicy string, err error) {
	if len(config.HiddenDirectories) == 0 {
		return "", nil
	}
	p := &policy{Mechanism: node.SandboxNamespace}
	if !AssumesNamespace(config) {
		status, err := Probe(config.Mechanism)
		if err != nil || status.Mechanism == node.SandboxNone {
			return "", err
		}
		p.Mechanism = status.Mechanism
	}
	directories, err := p.hideDirectories(config.HiddenDirectories)
	if err != nil {
		return "", err
	}
	if err := p.exposeServerPaths(cmd, directories); err != nil {
		return "", fmt.Errorf("preparing its directories for the sandbox: %w", err)
	}
	if p.Mechanism == node.SandboxNamespace {
		cmd.SysProcAttr, err = newNamespaceAttributes()
	} else {
		err = p.createLandlockDirectories(cmd, directories[0])
	}
	if err != nil {
		return "", fmt.Errorf("preparing the %s sandbox: %w", p.Mechanism, err)
	}
	return p.encode(), nil
}

// encode uses gob because JSON alters a path that is not valid UTF-8.
func (p *policy) encode() string {
	var buffer bytes.Buffer
	_ = gob.NewEncoder(&buffer).Encode(p) // cannot fail for strings
	return base64.StdEncoding.EncodeToString(buffer.Bytes())
}

// Enter applies the result of [Prepare] to the processes that the calling goroutine starts afterwards. It locks the
// goroutine to its thread permanently, because capabilities and Landlock domains are attributes of a thread.
func Enter(encodedPolicy string) error {
	if encodedPolicy == "" {
		return nil
	}
	var p policy
	if err := gob.NewDecoder(base64.NewDecoder(base64.StdEncoding, bytes.NewBufferString(encodedPolicy))).Decode(&p); err != nil {
		return fmt.Errorf("decoding the sandbox policy: %w", err)
	}
	return p.enterSandbox()
}

func (p *policy) enterSandbox() error {
	runtime.LockOSThread()
	if p.Mechanism == node.SandboxNamespace {
		if err := p.mountOverHiddenDirectories(); err != nil {
			return err
		}
	}
	if err := dropPrivileges(); err != nil {
		return err
	}
	if p.Mechanism == node.SandboxLandlock {
		return p.enforceLandlock()
	}
	return nil
}
