package backend

import (
	"bytes"
	"crypto/rand"
	"crypto/tls"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strconv"
	"sync"

	"turbod/test/envs"
)

//go:embed keystone.py
var keystoneScript []byte

// Keystone is OpenStack's real identity service on SQLite, behind a web server that speaks TLS and
// counts. It has the user admin, with Password, in the project admin. Stop and Restart apply to
// Keystone itself; the data stays.
type Keystone struct {
	*server
	Password string
	CAFile   string

	front *httptest.Server

	mu       sync.Mutex
	tokens   []string // Those that were issued through the front.
	requests map[string]int
	admin    string // Our own token.
}

// StartKeystone starts Keystone and its front.
func StartKeystone() (*Keystone, error) {
	env, err := envs.Path("keystone")
	if err != nil {
		return nil, err
	}
	s, err := newServer("keystone")
	if err != nil {
		return nil, err
	}
	k := &Keystone{server: s, Password: rand.Text(), CAFile: s.path("ca.crt"), requests: map[string]int{}}
	k.front = httptest.NewUnstartedServer(k.proxy())
	s.argv = []string{env + "/bin/python", "serve.py", strconv.Itoa(s.Port), "https://" + k.FrontAddr() + "/v3"}
	s.environ = []string{"PASSWORD=" + k.Password}
	s.ready = func() error { return expectOK(plainClient.Get("http://" + s.Addr() + "/v3")) }
	if err := s.launch(k.prepare); err != nil {
		k.front.Close()
		return nil, err
	}
	return k, nil
}

func (k *Keystone) prepare() error {
	if _, err := k.writeCertificates(); err != nil {
		return err
	}
	pair, err := tls.LoadX509KeyPair(k.path("server.crt"), k.path("server.key"))
	if err != nil {
		return err
	}
	k.front.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	k.front.Config.ErrorLog = log.New(io.Discard, "", 0)
	k.front.StartTLS()
	return os.WriteFile(k.path("serve.py"), keystoneScript, 0o600)
}

func (k *Keystone) proxy() http.Handler {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: k.Addr()})
	proxy.Transport, proxy.ErrorLog = plainClient.Transport, log.New(io.Discard, "", 0)
	proxy.ModifyResponse = func(response *http.Response) error {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.requests[response.Request.Method+" "+response.Request.URL.Path]++
		if token := response.Header.Get("X-Subject-Token"); token != "" && response.StatusCode == http.StatusCreated {
			k.tokens = append(k.tokens, token)
		}
		return nil
	}
	return proxy
}

// Close ends both servers and removes their files.
func (k *Keystone) Close() {
	k.server.Close()
	k.front.Close()
}

// FrontAddr returns the "127.0.0.1:PORT" that clients use.
func (k *Keystone) FrontAddr() string { return k.front.Listener.Addr().String() }

// Cloud returns an entry for clouds.yaml, or a module's cloud argument, that goes through addr.
func (k *Keystone) Cloud(addr, user, password string) map[string]any {
	return map[string]any{"cacert": k.CAFile, "auth": map[string]any{
		"auth_url": "https://" + addr + "/v3", "username": user, "password": password,
		"project_name": "admin", "user_domain_name": "Default", "project_domain_name": "Default",
	}}
}

// Logins returns how many tokens have been issued to clients.
func (k *Keystone) Logins() int {
	k.mu.Lock()
	defer k.mu.Unlock()
	return len(k.tokens)
}

// Requests returns how often clients have had an answer to a request such as "POST /v3/groups".
func (k *Keystone) Requests(request string) int {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.requests[request]
}

// Advertise makes the catalog name a proxy's address.
func (k *Keystone) Advertise(addr string) error {
	var list struct{ Endpoints []struct{ ID string } }
	if err := k.Do(http.MethodGet, "/v3/endpoints", "", "", &list); err != nil {
		return err
	}
	body := fmt.Sprintf(`{"endpoint": {"url": "https://%s/v3"}}`, addr)
	return k.Do(http.MethodPatch, "/v3/endpoints/"+list.Endpoints[0].ID, "", body, nil)
}

// UserOf returns the name of a token's user.
func (k *Keystone) UserOf(token string) (string, error) {
	var answer struct {
		Token struct{ User struct{ Name string } }
	}
	err := k.Do(http.MethodGet, "/v3/auth/tokens", token, "", &answer)
	return answer.Token.User.Name, err
}

// Revoke revokes a token.
func (k *Keystone) Revoke(token string) error {
	return k.Do(http.MethodDelete, "/v3/auth/tokens", token, "", nil)
}

// Do makes a request as admin, past the front. subject is a token that it is about, or empty.
func (k *Keystone) Do(method, path, subject, body string, answer any) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.admin == "" {
		login := fmt.Sprintf(`{"auth": {"scope": {"project": {"name": "admin", "domain": {"id": "default"}}}, "identity": {
			"methods": ["password"], "password": {"user": {"name": "admin", "domain": {"id": "default"}, "password": %q}}}}}`, k.Password)
		header, err := k.send(http.MethodPost, "/v3/auth/tokens", "", login, nil)
		if err != nil {
			return err
		}
		k.admin = header.Get("X-Subject-Token")
	}
	_, err := k.send(method, path, subject, body, answer)
	return err
}

func (k *Keystone) send(method, path, subject, body string, answer any) (http.Header, error) {
	request, err := http.NewRequest(method, "http://"+k.Addr()+path, bytes.NewBufferString(body))
	if err != nil {
		return nil, err
	}
	for name, value := range map[string]string{"Content-Type": "application/json", "X-Auth-Token": k.admin, "X-Subject-Token": subject} {
		if value != "" {
			request.Header.Set(name, value)
		}
	}
	response, err := plainClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, fmt.Errorf("%s %s: %s: %s", method, path, response.Status, text)
	}
	if answer != nil {
		err = errors.Join(err, json.Unmarshal(text, answer))
	}
	return response.Header, err
}
