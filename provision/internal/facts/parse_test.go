package facts

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/k3s-wizard/k3s-wizard/provision/internal/remote"
	"github.com/k3s-wizard/k3s-wizard/provision/profile"
)

func sampleAnswer(t *testing.T) sections {
	text, err := os.ReadFile("testdata/answer.txt")
	if err != nil {
		t.Fatal(err)
	}
	return splitSections(string(text), "MARK")
}

func TestParse(t *testing.T) {
	ip := netip.MustParseAddr
	h := parseHost(sampleAnswer(t), Query{Probe: []netip.Addr{ip("192.0.2.7"), ip("192.0.2.8"), ip("203.0.113.9")}})
	for want, got := range map[string]string{
		"[812 40961] [77]":                    fmt.Sprint(h.AtWork, h.Resetting),
		"{lxc true}":                          fmt.Sprint(h.Container),
		"{4096000 zfs false 45ms true false}": fmt.Sprint(h.Disk),
		"1.8.2":                               h.IPTables,
		"[{tcp 6443 my server 812} {udp 8472  0}]":       fmt.Sprint(h.Listeners),
		"[192.0.2.0/24 2001:db8::/64]":                   fmt.Sprint(h.Subnets("eth0")),
		"[{192.0.2.7 52:54:00:00:00:07} {203.0.113.9 }]": fmt.Sprint(h.Answers),

		"map[net.ipv4.ip_forward:{0 true} net.ipv6.conf.eth0/7.accept_ra:{1 false}]": fmt.Sprint(h.Sysctls),
		"[{false tcp 2379,2380 192.0.2.11 any} {true any any any 10.42.0.0/16}]":     fmt.Sprint(h.Firewall.UFWRules),

		`[{home false [eth0 wlan0] [] [rule port port="6443" protocol="tcp" accept]} {public true [] [192.0.2.0/28] []}]`: fmt.Sprint(h.Firewall.Zones),

		"true true 1 &{me@laptop 4s}": fmt.Sprint(h.K3s.Installed, h.K3s.Running, len(h.K3s.Services), h.K3s.Lock),
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	eth0, _ := h.Interface("eth0")
	wlan0, _ := h.Interface("wlan0")
	if !eth0.Promiscuous || eth0.Wireless || !wlan0.Wireless || len(eth0.Addresses) != 4 || eth0.Addresses[0].Dynamic || !eth0.Addresses[1].Dynamic {
		t.Errorf("the links are %+v", h.Interfaces)
	}
}

// The host's first address is a stale VIP, its default route is on another link, and it has a privacy address.
func TestResolveFindsTheNodesOwnAddresses(t *testing.T) {
	h := parseHost(sampleAnswer(t), Query{})
	var p profile.Profile
	p.Network.PodCIDRs = []netip.Prefix{netip.MustParsePrefix("10.42.0.0/16"), netip.MustParsePrefix("fd42::/56")}
	p.API.Address = "192.0.2.222"
	for _, login := range []string{"192.0.2.10", "192.0.2.222", "2001:db8::77", "127.0.0.1"} {
		n := Resolve(p, profile.Node{}, h, netip.MustParseAddr(login))
		if got := fmt.Sprint(n.Name, " ", n.Interface, n.NodeIPs); got != "pi-1 eth0[192.0.2.10 2001:db8::10]" {
			t.Errorf("logged in at %s: %s", login, got)
		}
	}
}

func TestClockOffsetIgnoresTheRoundTrip(t *testing.T) {
	sent := time.Unix(1000, 0)
	for seconds, want := range map[string]time.Duration{"": 0, "1000": 0, "1030": 0, "1090": time.Minute, "940": -time.Minute} {
		if got := clockOffset(seconds, sent, sent.Add(30*time.Second)); got != want {
			t.Errorf("at %q: got %s, want %s", seconds, got, want)
		}
	}
}

type cutShort struct{}

func (cutShort) Run(_ context.Context, cmd remote.Command) ([]byte, error) {
	_, err := cmd.Stdout.Write([]byte("\n" + cmd.Vars["mark"] + " uname\npi-1"))
	return nil, err
}

// Half an answer would make a server look blank.
func TestAnswerThatStopsIsAnError(t *testing.T) {
	if _, err := Observe(t.Context(), cutShort{}, Query{}); err == nil || !strings.Contains(err.Error(), "stopped") {
		t.Errorf("got %v", err)
	}
}
