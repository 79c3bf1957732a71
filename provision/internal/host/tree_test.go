//go:build linux

package host_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/k3s-wizard/k3s-wizard/provision/internal/remote"
)

// tools are the real programs that scripts find beside a tree's own.
const tools = "awk cat chmod cp cut date env grep ln ls mkdir mountpoint mv od readlink rm rmdir sed sha256sum sort stat sync tail tr wc"

func localTools(t *testing.T) string {
	toolDir := t.TempDir()
	for _, name := range strings.Fields(tools) {
		if path, err := exec.LookPath(name); err == nil {
			must(t, os.Symlink(path, filepath.Join(toolDir, name)))
		}
	}
	return toolDir
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// unpack lays an archive of testdata out under root, on top of the parts that its "from:" line names.
// A name may end in "/", "-> TARGET", "(quoted)" or "(absent)". Those in capitals are returned instead.
func unpack(t *testing.T, file, root string) map[string]string {
	t.Helper()
	archive, err := txtar.ParseFile(file)
	must(t, err)
	_, parts, _ := strings.Cut(string(archive.Comment), "from:")
	for _, part := range strings.Fields(parts) {
		unpack(t, "testdata/parts/"+part+".txtar", root)
	}
	notes := map[string]string{}
	for _, f := range archive.Files {
		if f.Name == strings.ToUpper(f.Name) {
			notes[f.Name] = string(f.Data)
			continue
		}
		name, how, _ := strings.Cut(f.Name, " ")
		path := filepath.Join(root, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		switch target, isLink := strings.CutPrefix(how, "-> "); {
		case isLink:
			err = os.Symlink(target, path)
		case how == "(absent)":
			err = os.Remove(path)
		case how == "(quoted)":
			text, unquoting := strconv.Unquote(strings.TrimSpace(string(f.Data)))
			err = errors.Join(unquoting, os.WriteFile(path, []byte(text), 0o644))
		case strings.HasSuffix(name, "/"):
			err = os.MkdirAll(path, 0o755)
		case strings.HasPrefix(name, "usr/sbin/"):
			err = os.WriteFile(path, append([]byte("#!/bin/sh\n"), f.Data...), 0o755)
		default:
			err = os.WriteFile(path, f.Data, 0o644)
		}
		must(t, err)
	}
	return notes
}

// shell is a command line that runs the script which follows it.
type shell []string

func (s shell) Run(ctx context.Context, cmd remote.Command) ([]byte, error) {
	output, err := s.output(ctx, cmd)
	return deliver(cmd, output, err)
}

// deliver hands a script's output over as a remote.Runner must.
func deliver(cmd remote.Command, output []byte, err error) ([]byte, error) {
	if cmd.Stdout == nil {
		return output, err
	}
	_, unwritten := cmd.Stdout.Write(output)
	return nil, errors.Join(err, unwritten)
}

func (s shell) output(ctx context.Context, cmd remote.Command) ([]byte, error) {
	var script string
	for name, value := range cmd.Vars {
		script += name + "=" + remote.Quote(value) + "\n"
	}
	var stderr bytes.Buffer
	process := exec.CommandContext(ctx, s[0], append(s[1:len(s):len(s)], script+cmd.Script)...)
	process.Stdin, process.Stderr = cmd.Stdin, &stderr
	output, err := process.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = &remote.ExitError{Status: exit.ExitCode(), Stderr: stderr.String()}
	}
	return output, err
}

// tree is a folder that poses as a host.
type tree struct {
	root  string
	shell shell
}

// newTree enters root through the command line given, if any, with no programs but root's and those in toolDir.
func newTree(root, toolDir string, enter ...string) tree {
	return tree{root, append(enter, "env", "-i", "root="+root, "PATH="+root+"/usr/sbin:"+toolDir, "/bin/sh", "-c")}
}

// lookAtK3s is observe-k3s.sh within a look. It knows no root, and would tell of a k3s on the machine around the tree.
var lookAtK3s = regexp.MustCompile(`(?s)k3s_state=.*(\nsection end\n)$`)

func (tr tree) Run(ctx context.Context, cmd remote.Command) ([]byte, error) {
	cmd.Script = lookAtK3s.ReplaceAllString(cmd.Script, "$1")
	if strings.Contains(cmd.Script, "section k3s-") {
		return nil, errors.New("the look would leave the tree")
	}
	output, err := tr.shell.output(ctx, cmd)
	return deliver(cmd, bytes.ReplaceAll(output, []byte(tr.root), nil), err)
}
