package cluster

import (
	"bytes"
	"fmt"
	"net/http/httptest"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/k3s-wizard/k3s-wizard/provision/finding"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/facts"
	"github.com/k3s-wizard/k3s-wizard/provision/internal/k3s"
	"github.com/k3s-wizard/k3s-wizard/provision/profile"
)

const planted = "planted"

// texts visits every free text under v by its key. With grow, each list and map gets one item first.
func texts(v reflect.Value, key string, grow bool, visit func(key string, text reflect.Value)) {
	switch v.Kind() {
	case reflect.String:
		if v.Type() == reflect.TypeFor[string]() { // a named type is one of a few choices
			visit(key, v)
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
				texts(value, strings.TrimPrefix(key+"."+name, "."), grow, visit)
			}
		}
	case reflect.Pointer:
		if grow {
			v.Set(reflect.New(v.Type().Elem()))
		}
		texts(v.Elem(), key, grow, visit)
	case reflect.Slice:
		if grow {
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		}
		for _, item := range v.Seq2() {
			texts(item, key, grow, visit)
		}
	case reflect.Map:
		if grow {
			item := reflect.New(v.Type().Elem()).Elem()
			texts(item, key, grow, visit)
			v.Set(reflect.MakeMap(v.Type()))
			v.SetMapIndex(reflect.ValueOf("key"), item)
			return
		}
		for _, item := range v.Seq2() {
			texts(item, key, grow, visit)
		}
	}
}

// harmless are the keys that a record may give, since they name nothing on the user's machine.
var harmless = strings.Fields(`name k3s.disable k3s.dataDir k3s.server k3s.agent api.address api.kube-vip.version
	nodes.name nodes.address nodes.hostKey nodes.interface nodes.ssh.user
	network.calico.version network.calico.nodeSelector network.calico.interface network.cilium.version network.cilium.interface
	loadBalancer.metallb.version loadBalancer.metallb.interfaces loadBalancer.kube-vip.cloudProviderVersion
	charts.name charts.namespace charts.version`)

func TestARecordCannotNameAnythingOfTheUsers(t *testing.T) {
	var p profile.Profile
	var all []string
	texts(reflect.ValueOf(&p).Elem(), "", true, func(key string, text reflect.Value) {
		text.SetString(planted)
		all = append(all, key)
	})
	if !slices.Contains(all, "nodes.proxmox.ssh.password.env") || !slices.Contains(all, "registries.configs.keyFile") {
		t.Fatalf("only these were planted: %v", all)
	}
	p.LoadBalancer.Ranges = nil // a zero range does not read back
	text := Record{Format: recordFormat, Profile: p}.Bytes()

	fromServer, findings := newestRecord([]Node{holding(text)})
	var restoring Session
	if err := restoring.Assume(text); err != nil || len(findings) > 0 {
		t.Fatal(err, findings)
	}
	written := (&State{Profile: p, Nodes: []Node{{Node: facts.Node{Node: p.Nodes[0]}}}}).WantedRecord(nil)
	for source, r := range map[string]*Record{"a server": fromServer, "a backup": restoring.assumed, "our own": &written} {
		// A chart's source only tells whether it is still the same chart.
		if charts := (profile.Profile{Charts: []profile.Chart{{Name: planted}}}).Inherit(r.Profile).Charts; charts[0].Chart != "" {
			t.Errorf("a chart takes its source from %s", source)
		}
		r.Profile.Charts[0].Chart = ""
		texts(reflect.ValueOf(r.Profile), "", false, func(key string, text reflect.Value) {
			if text.String() == planted && !slices.Contains(harmless, key) {
				t.Errorf("the record of %s gives %s: drop it in recordable, or list it as harmless", source, key)
			}
		})
	}
}

func TestARecordedNodeMustBeOneThatAProfileCouldHold(t *testing.T) {
	for node, valid := range map[string]bool{
		`"address": "pi-4.local", "ssh": {"user": "pi", "port": 2222}`: true,
		`"address": "fe80::1%eth0"`:                                    true,
		`"address": "pi", "name": "\u001b[2J"`:                         false,
		`"address": "../../secret"`:                                    false,
		`"address": "pi", "ssh": {"user": "../x"}`:                     false,
	} {
		if _, err := parseRecord(fmt.Appendf(nil, `{"format": 1, "profile": {"nodes": [{%s}]}}`, node)); (err == nil) != valid {
			t.Errorf("%s: got %v", node, err)
		}
	}
}

func TestALeftOutDatastoreIsTheOneThatRuns(t *testing.T) {
	p := profile.Profile{K3s: profile.K3s{Datastore: profile.Datastore{Endpoint: profile.Secret{Env: "URL"}, CAFile: "ca.pem", KeyFile: "key.pem"}}}.WithDefaults()
	n := Node{Node: facts.Node{Node: profile.Node{Name: "a", Role: profile.Server}, Host: &facts.Host{K3s: facts.K3s{Token: "token", Files: map[string]facts.File{}}}}}
	applied := &State{Profile: p, Nodes: []Node{n}}
	applied.UseLocal(k3s.Local{
		Secrets: map[profile.Secret]string{p.K3s.Datastore.Endpoint: "postgres://db"},
		PEMs:    map[string][]byte{"ca.pem": []byte("ca"), "key.pem": []byte("key")},
	})
	files := applied.Inputs(n, k3s.Join{}).Files(nil)
	for _, f := range files {
		n.Host.K3s.Files[f.Path] = facts.File{Content: f.Content, Mode: f.Mode}
	}
	leftOut := func() *State {
		s := &State{Profile: profile.Profile{}.Inherit(applied.WantedRecord(nil).Profile).WithDefaults(), Nodes: []Node{n}}
		s.UseLocal(k3s.Local{})
		return s
	}

	s := leftOut()
	if edits := k3s.Edits(s.Inputs(n, k3s.Join{}).Files(nil), n.Host.K3s.Files); len(edits) > 0 || s.lacksDatastore() != nil {
		t.Errorf("got %v, and the edits %v", s.lacksDatastore(), edits)
	}
	if !bytes.Equal(s.WantedRecord(nil).Bytes(), applied.WantedRecord(nil).Bytes()) {
		t.Errorf("the record would become\n%s", s.WantedRecord(nil).Bytes())
	}
	delete(n.Host.K3s.Files, files[0].Path)
	if err := leftOut().lacksDatastore(); err == nil || finding.From(err).Key != "k3s.datastore" {
		t.Errorf("without %s: got %v", files[0].Path, err)
	}
}

func TestLeftOutPeersAreInheritedUnlessTheyHaveAPassword(t *testing.T) {
	for password, refused := range map[profile.Secret]bool{{}: false, {Env: "HOME"}: true} {
		bgp := profile.BGPConfig{ASN: 1, Peers: []profile.BGPPeer{{Address: netip.MustParseAddr("192.0.2.1"), ASN: 2, Password: password}}}
		ran := profile.Profile{API: profile.API{Address: "192.0.2.9", BGP: bgp}, LoadBalancer: profile.LoadBalancer{Provider: profile.LBKubeVIP, BGP: bgp}}.WithDefaults()
		err := (&State{Profile: profile.Profile{}.Inherit(recordable(ran))}).lacksPeerPasswords()
		if (err != nil) != refused || refused && !strings.Contains(finding.From(err).Fix, "api.bgp.peers and loadBalancer.bgp.peers") {
			t.Errorf("with %v: got %v", password, err)
		}
		if err := (&State{Profile: ran.Inherit(recordable(ran))}).lacksPeerPasswords(); err != nil {
			t.Errorf("with %v in the profile: got %v", password, err)
		}
	}
}

func TestAServersKubeconfigGivesOnlyItsAddressAndCertificates(t *testing.T) {
	api := httptest.NewTLSServer(nil)
	api.Close()
	for _, user := range []string{
		`{tokenFile: testdata/record-1.json}`,
		`{exec: {apiVersion: client.authentication.k8s.io/v1, command: planted, interactiveMode: Never}}`,
	} {
		server := &Server{kubeconfig: kubeconfigFor("https://[::1]:6443", api.Certificate(), user)}
		client, err := server.Client(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if c := client.Config; c.ExecProvider != nil || c.BearerToken+c.BearerTokenFile != "" || c.Host != "https://[::1]:6443" || len(c.CAData) == 0 {
			t.Errorf("%s gives %v", user, c)
		}
	}
}
