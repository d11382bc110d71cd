package backend

import (
	"cmp"
	"crypto/rand"
	"crypto/x509/pkix"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"

	"turbod/test/envs"
)

// Kube is a real kube-apiserver on etcd. No pods run, but ConfigMaps, Secrets and the like work.
// Stop and Restart apply to the API server; the data stays.
//
// To learn whom the server takes a task for, create an authentication.k8s.io/v1 SelfSubjectReview.
type Kube struct {
	*server
	URL    string
	CAFile string
	// Tokens has a token for each of "admin", "alice" and "bob", who may do anything, and for
	// "guest", who is forbidden nearly everything. No two servers share tokens or an authority.
	Tokens map[string]string

	etcd *server
	ca   *identity
}

// StartKube starts etcd and kube-apiserver.
func StartKube() (*Kube, error) { return startKube(nil) }

// startKube takes the kubeconfig of a token webhook, or nil.
func startKube(webhook []byte) (*Kube, error) {
	env, err := envs.Path("kube")
	if err != nil {
		return nil, err
	}
	s, err := newServer("kube")
	if err != nil {
		return nil, err
	}
	k := &Kube{server: s, URL: "https://" + s.Addr(), CAFile: s.path("ca.crt"), Tokens: map[string]string{}}
	if k.etcd, err = startEtcd(env); err != nil {
		s.Close()
		return nil, err
	}
	s.argv = []string{
		env + "/bin/kube-apiserver", "--etcd-servers=http://" + k.etcd.Addr(),
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port=" + strconv.Itoa(s.Port),
		"--tls-cert-file=server.crt", "--tls-private-key-file=server.key", "--client-ca-file=ca.crt",
		"--token-auth-file=tokens", "--authorization-mode=RBAC",
		"--service-account-key-file=server.key", "--service-account-signing-key-file=server.key",
		"--service-account-issuer=" + k.URL, "--service-cluster-ip-range=127.99.0.0/24",
		"--endpoint-reconciler-type=none", "--disable-admission-plugins=ServiceAccount",
	}
	if webhook != nil {
		s.argv = append(s.argv, "--authentication-token-webhook-config-file=webhook",
			"--authentication-token-webhook-version=v1", "--authentication-token-webhook-cache-ttl=0s")
	}
	s.ready = func() error {
		if err := expectOK(k.Get("/readyz")); err != nil {
			return err
		}
		return expectOK(k.Get("/api/v1/namespaces/default"))
	}
	prepare := func() error {
		return errors.Join(k.writeCredentials(), os.WriteFile(k.path("webhook"), webhook, 0o600))
	}
	if err := s.launch(prepare); err != nil {
		k.etcd.Close()
		return nil, err
	}
	return k, nil
}

func startEtcd(env string) (*server, error) {
	peerPort, err := reservePort()
	if err != nil {
		return nil, err
	}
	s, err := newServer("etcd")
	if err != nil {
		return nil, err
	}
	clients, peers := "http://"+s.Addr(), "http://"+loopback(peerPort)
	s.argv = []string{
		env + "/bin/etcd", "--data-dir=data", "--listen-client-urls=" + clients, "--advertise-client-urls=" + clients,
		"--listen-peer-urls=" + peers, "--initial-advertise-peer-urls=" + peers, "--initial-cluster=default=" + peers,
	}
	s.ready = func() error { return expectOK(plainClient.Get(clients + "/health")) }
	return s, s.launch(func() error { return nil })
}

func (k *Kube) writeCredentials() (err error) {
	if k.ca, err = k.writeCertificates(); err != nil {
		return err
	}
	var table strings.Builder
	for user, group := range map[string]string{"admin": adminGroup, "alice": adminGroup, "bob": adminGroup, "guest": "guests"} {
		k.Tokens[user] = rand.Text()
		fmt.Fprintf(&table, "%s,%s,%s,%s\n", k.Tokens[user], user, user, group)
	}
	return os.WriteFile(k.path("tokens"), []byte(table.String()), 0o600)
}

const adminGroup = "system:masters"

// Close ends both servers and removes their files.
func (k *Kube) Close() {
	k.server.Close()
	k.etcd.Close()
}

// Get requests a path such as "/api/v1/namespaces", as admin.
func (k *Kube) Get(path string) (*http.Response, error) { return k.getAs(k.Tokens["admin"], path) }

func (k *Kube) getAs(token, path string) (*http.Response, error) {
	request, err := http.NewRequest(http.MethodGet, k.URL+path, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	return k.ca.client().Do(request)
}

// Kubeconfig says what to put in a kubeconfig. The zero value is admin's token and CAFile.
type Kubeconfig struct {
	User string // A key of Tokens. With Inline, any name.
	// Inline embeds the authority, and a client certificate in place of the token. The client
	// library copies these to temporary files.
	Inline bool
	// Insecure turns TLS verification off, and names no authority.
	Insecure bool
	// Exec is a plugin's command line, in place of the token.
	Exec []string
	// Addr is that of a proxy to go through.
	Addr string
}

// WriteKubeconfig writes or replaces a kubeconfig for this server.
func (k *Kube) WriteKubeconfig(path string, config Kubeconfig) error {
	type object = map[string]any
	name := cmp.Or(config.User, "admin")
	cluster := object{"server": k.URL, "certificate-authority": k.CAFile}
	user := object{"token": k.Tokens[name]}
	if config.Inline {
		client, err := issue(k.ca, pkix.Name{CommonName: name, Organization: []string{adminGroup}})
		if err != nil {
			return err
		}
		cluster = object{"server": k.URL, "certificate-authority-data": k.ca.certPEM}
		user = object{"client-certificate-data": client.certPEM, "client-key-data": client.keyPEM}
	} else if config.Exec != nil {
		user = object{"exec": object{
			"apiVersion": "client.authentication.k8s.io/v1beta1", "command": config.Exec[0], "args": config.Exec[1:],
		}}
	} else if k.Tokens[name] == "" {
		return fmt.Errorf("no token for the user %q", name)
	}
	if config.Insecure {
		cluster = object{"server": k.URL, "insecure-skip-tls-verify": true}
	}
	cluster["server"] = "https://" + cmp.Or(config.Addr, k.Addr())
	// JSON is YAML, and encodes bytes in base64 as a kubeconfig wants.
	text, err := json.Marshal(object{
		"apiVersion": "v1", "kind": "Config", "current-context": "test",
		"clusters": []object{{"name": "test", "cluster": cluster}},
		"users":    []object{{"name": name, "user": user}},
		"contexts": []object{{"name": "test", "context": object{"cluster": "test", "user": name}}},
	})
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}
