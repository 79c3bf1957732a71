//go:build e2e && linux

package host_test

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/k3s-wizard/k3s-wizard/assets"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/facts"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/host"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/remote"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/textdiff"
	"github.com/k3s-wizard/k3s-wizard/provision/profile"
)

const (
	// gnuTools holds links to Debian's programs, but not to its package manager.
	gnuTools = "/var/gnu"
	// busyBoxTools holds a link for each of BusyBox's programs, which are all that Alpine has.
	busyBoxTools = "/var/busybox"
)

// labHost is where the scripts that change things run. They never run on the machine that tests.
type labHost struct{ enter []string }

// TestOnALabHost runs the scripts that make and undo changes, without the cost of a cluster.
func TestOnALabHost(t *testing.T) {
	bin, _ := filepath.Abs("../../../bin")
	t.Setenv("LAB_NAME", cmp.Or(os.Getenv("LAB_NAME"), "e2e"))
	lab := func(args ...string) {
		if output, err := exec.Command(bin+"/lab", args...).CombinedOutput(); err != nil {
			t.Fatalf("lab %s: %v\n%s", args, err, output)
		}
	}
	lab("down")
	t.Cleanup(func() { lab("down") })
	lab("up", "1")
	h := labHost{[]string{bin + "/lab", "exec", "1"}}
	busyBox, err := os.ReadFile(bin + "/lab.d/parts/busybox")
	must(t, err)
	h.feed(t, busyBox, fmt.Sprintf("mkdir %s && cd %[1]s && cat >busybox && chmod +x busybox && ./busybox --install -s .", busyBoxTools))
	h.run(t, fmt.Sprintf("mkdir %s && for name in %s; do ln -s /usr/bin/$name %[1]s; done", gnuTools, tools))

	t.Run("systems", h.systems)
	t.Run("reboot before the edit", h.rebootBeforeTheEdit)
	t.Run("receiving", h.receiving)
	for name, toolDir := range map[string]string{"GNU": gnuTools, "BusyBox": busyBoxTools} {
		t.Run(name, func(t *testing.T) {
			t.Run("first ledger format", func(t *testing.T) { h.firstLedgerFormat(t, toolDir) })
			t.Run("ledgers", func(t *testing.T) { h.ledgers(t, toolDir) })
			t.Run("command lines", func(t *testing.T) { h.commandLines(t, toolDir) })
			t.Run("container settings", func(t *testing.T) { h.containerSettings(t, toolDir) })
			t.Run("edits", func(t *testing.T) { h.edits(t, toolDir) })
			t.Run("reset", func(t *testing.T) { h.reset(t, toolDir) })
		})
	}
}

func (h labHost) shell() shell { return slices.Concat(h.enter, []string{"sh", "-ec"}) }

func (h labHost) run(t *testing.T, script string) string {
	t.Helper()
	return run(t, h.shell(), remote.Command{Script: script})
}

func (h labHost) feed(t *testing.T, input []byte, script string) {
	t.Helper()
	run(t, h.shell(), remote.Command{Script: script, Stdin: bytes.NewReader(input)})
}

func run(t *testing.T, runner remote.Runner, cmd remote.Command) string {
	t.Helper()
	output, err := runner.Run(t.Context(), cmd)
	if err != nil {
		t.Fatalf("%#v\n%s", err, output)
	}
	return string(output)
}

// plant copies a tree to the host, in place of the last one.
func (h labHost) plant(t *testing.T, root, toolDir string) tree {
	t.Helper()
	const there = "/dev/shm/tree"
	archive, err := exec.Command("tar", "-cC", root, ".").Output()
	must(t, err)
	h.feed(t, archive, fmt.Sprintf("rm -rf %s && mkdir %[1]s && tar -xoC %[1]s", there))
	return newTree(there, toolDir, slices.Clone(h.enter)...)
}

func (h labHost) plantFile(t *testing.T, file, toolDir string) tree {
	t.Helper()
	root := t.TempDir()
	unpack(t, file, root)
	return h.plant(t, root, toolDir)
}

// listing describes all of a tree but the kernel's control groups, which stay mounted.
func (h labHost) listing(t *testing.T, tr tree) string {
	t.Helper()
	return h.run(t, "cd "+tr.root+` && find . -path ./sys/fs/cgroup -prune -o -printf '%p %m %l\n' -type f -exec cksum {} + | sort`)
}

func wantSame(t *testing.T, before, after string) {
	t.Helper()
	if before != after {
		t.Error(textdiff.Unified("want", "got", before, after))
	}
}

// receiving gets every byte with Perl, without it and with a broken one. Only the first widens the pipe.
func (h labHost) receiving(t *testing.T) {
	const sent = "\x00k3s\n\xff"
	for setting, pipe := range map[string]int{"": 1 << 20, "PATH=" + busyBoxTools: 1 << 16, "export PERL5OPT=-MMissing": 1 << 16} {
		script := host.Library() + assets.Node("k3s-service.sh") +
			"cat | { (" + setting + "\nk3s_receive /dev/shm/received); cat /dev/shm/received; perl -e 'print 0 + fcntl STDIN, 1032, 0'; }"
		if got := run(t, h.shell(), remote.Command{Script: script, Stdin: strings.NewReader(sent)}); got != fmt.Sprint(sent, pipe) {
			t.Errorf("with %q, the content and the pipe's size are %q", setting, got)
		}
	}
}

// systems makes each system's changes, finds nothing more to do, and undoes them.
func (h labHost) systems(t *testing.T) {
	eachSystem(t, func(t *testing.T, root string, p profile.Profile, want string) {
		if strings.Contains(want, "\nerror ") {
			t.Skip("a run refuses it")
		}
		toolDir := gnuTools
		if strings.HasPrefix(want, "Alpine") {
			toolDir = busyBoxTools
		}
		tr := h.plant(t, root, toolDir)
		blank, first := h.listing(t, tr), look(t, tr, p)
		var promised string
		for _, c := range first.changes {
			run(t, tr, c.Command)
			if strings.Contains(c.Diff, "+++ /boot/") {
				promised += c.Diff
			}
		}

		second := look(t, tr, p)
		for _, c := range second.changes {
			if !c.Reboot || c.Diff != "" {
				t.Errorf("it would again %s\n%s", c.Summary, c.Diff)
			}
		}
		var made string
		for _, path := range slices.Sorted(maps.Keys(first.node.Host.Boot.Files)) {
			if info, _ := os.Lstat(root + path); info.Mode().IsRegular() {
				made += textdiff.Unified(path, path, first.node.Host.Boot.Files[path], second.node.Host.Boot.Files[path])
			}
		}
		wantSame(t, promised, made)

		if second.node.Hypervisor != nil {
			run(t, tr, host.ResetHypervisor(second.node.Node))
		}
		// The tree has no /dev/kmsg, which is all that reset.sh's undo_own would be asked to remove.
		run(t, tr, host.Script("undo_own() { :; }; ledger_replay"))
		wantSame(t, blank, h.listing(t, tr))
	})
}

// rebootBeforeTheEdit has a Pi reboot by itself, between the look and the edit of its command line.
func (h labHost) rebootBeforeTheEdit(t *testing.T) {
	tr, p := h.plantFile(t, "testdata/systems/pi-os-bookworm.txtar", gnuTools), profileWith(t, "")
	boot := func(id string) { h.run(t, "echo "+id+" >"+tr.root+"/proc/sys/kernel/random/boot_id") }
	reboots := func() []host.Change {
		return slices.DeleteFunc(look(t, tr, p).changes, func(c host.Change) bool { return !c.Reboot })
	}
	edits := reboots()
	if len(edits) != 1 {
		t.Fatalf("%d changes need a reboot, want 1", len(edits))
	}
	boot("second-boot")
	run(t, tr, edits[0].Command)
	if len(reboots()) == 0 {
		t.Error("a reboot before the edit counts as the one after it")
	}
	boot("third-boot")
	if len(reboots()) > 0 {
		t.Error("it would reboot again after the edit has had its reboot")
	}
}

func (h labHost) firstLedgerFormat(t *testing.T, toolDir string) {
	want := h.listing(t, h.plantFile(t, "testdata/ledgers/format-1-undone.txtar", toolDir))
	tr := h.plantFile(t, "testdata/ledgers/format-1.txtar", toolDir)
	if owned := run(t, tr, host.Script(`undo_own() { echo "$1"; }; ledger_replay`)); owned != "/usr/local/bin/k3s\n" {
		t.Errorf("it would delete %q", owned)
	}
	wantSame(t, want, h.listing(t, tr))
}

type ledgerLine struct {
	fields []string
	torn   bool
}

var ledgerLines = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) ledgerLine {
	text := rapid.SampledFrom([]string{"/a", "/a b", "/a/b", "*", `\n`, "%s", "'", "$x", "-n", "undone"})
	fields := []string{rapid.SampledFrom([]string{"file", "note"}).Draw(t, "kind"), text.Draw(t, "key")}
	if rapid.Bool().Draw(t, "undone") {
		fields = append([]string{"undone"}, fields...)
	} else {
		fields = append(fields, rapid.SliceOfN(text, 0, 3).Draw(t, "values")...)
	}
	return ledgerLine{fields, rapid.IntRange(0, 4).Draw(t, "torn") == 4}
}), 20, 30)

// ledgers writes random ledgers with the script, tearing some lines, and has the script and Go read them.
func (h labHost) ledgers(t *testing.T, toolDir string) {
	for seed := range 10 {
		tr := h.plant(t, t.TempDir(), toolDir)
		script := "ledger_open\n"
		var whole string
		for _, line := range ledgerLines.Example(seed) {
			if line.torn {
				script += "(ledger_record note pad; printf %s " + remote.Quote(strings.Join(line.fields, "\t")) + ` >>"$ledger_dir/ledger")` + "\n"
				whole += "note\tpad\n"
				continue
			}
			script += "ledger_record"
			for _, field := range line.fields {
				script += " " + remote.Quote(field)
			}
			script, whole = script+"\n", whole+strings.Join(line.fields, "\t")+"\n"
		}
		written := run(t, tr, host.Script(script+`cat "$ledger_dir/ledger"`))

		var entries, values, asks string
		for _, e := range slices.Backward(facts.ParseLedger("", whole).Entries) {
			entries += strings.Join(append([]string{string(e.Kind), e.Key}, e.Values...), "\t") + "\n"
			values += strings.Join(e.Values, "\t") + "\n"
			asks += "ledger_get " + string(e.Kind) + " " + remote.Quote(e.Key) + "\n"
		}
		wantSame(t, entries+values, run(t, tr, host.Script("ledger_entries\n"+asks)))
		wantSame(t, fmt.Sprint(facts.ParseLedger("", whole)), fmt.Sprint(facts.ParseLedger("", written)))
	}
}

// commandLines checks that the script makes the edit which the plan shows, also when it runs twice, and takes it back to the byte.
func (h labHost) commandLines(t *testing.T, toolDir string) {
	tr := h.plant(t, t.TempDir(), toolDir)
	for seed := range 40 {
		file := bootFiles.Example(seed)
		content := file.head + file.tail
		words, edited := host.EditCommandLine(file.path, content)
		if len(words) == 0 {
			continue
		}
		cmd := host.Script(`compile_boot_script() { :; }
			mkdir -p "$root/boot" && printf %s "$content" >"$root$path" &&
			add_boot_words "$path" "$words" && add_boot_words "$path" "$words" &&
			cat "$root$path" && ledger_replay && cat "$root$path"`)
		cmd.Vars = map[string]string{"path": file.path, "content": content, "words": strings.Join(words, " ")}
		if got := run(t, tr, cmd); got != edited+content {
			t.Errorf("got %q, want %q and then %q", got, edited, content)
		}
	}
}

// containerSettings adds a line twice, as happens when a connection breaks at the wrong moment.
func (h labHost) containerSettings(t *testing.T, toolDir string) {
	const current, line, snapshot = "arch: amd64\n", "lxc.cap.drop:", "\n[clean]\nlxc.cap.drop:\n"
	cmd := host.Script(`printf %s "$content" >"$root/101.conf" && add_setting /101.conf "$added" && add_setting /101.conf "$added" &&
		cat "$root/101.conf" && ledger_replay && cat "$root/101.conf"`)
	cmd.Vars = map[string]string{"content": current + snapshot, "added": line}
	wantSame(t, current+line+"\n"+snapshot+current+snapshot, run(t, h.plant(t, t.TempDir(), toolDir), cmd))
}

// edits checks what becomes of a file that the user had before us, or has edited since.
func (h labHost) edits(t *testing.T, toolDir string) {
	got := run(t, h.plant(t, t.TempDir(), toolDir), host.Script(`cd "$root" && mkdir etc || exit
		for name in edited replaced; do echo theirs >etc/$name; done
		for name in edited replaced new 'a b*'; do put_text "/etc/$name" 644 first && put_text "/etc/$name" 644 second || exit; done
		echo later >etc/edited
		ledger_replay && grep '' etc/*`))
	wantSame(t, `kept /etc/edited, which has been edited since we wrote it
what it first held is in /etc/edited.before-k3s-wizard
etc/edited:later
etc/edited.before-k3s-wizard:theirs
etc/replaced:theirs
`, got)
}
