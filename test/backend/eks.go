package backend

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"turbod/test/envs"
)

// EKS is a Kube that also accepts the tokens of the real "aws eks get-token", through a token
// webhook on loopback. The user's name is the access key that signed the token, and any key will do.
type EKS struct {
	*Kube

	aws     string
	webhook *httptest.Server

	mu      sync.Mutex
	revoked map[string]bool // Every token that has been seen.
}

// StartEKS starts the webhook, etcd and kube-apiserver.
func StartEKS() (*EKS, error) {
	env, err := envs.Path("awscli")
	if err != nil {
		return nil, err
	}
	e := &EKS{aws: env + "/bin/aws", revoked: map[string]bool{}}
	e.webhook = httptest.NewServer(http.HandlerFunc(e.review))
	text := fmt.Appendf(nil, `{"apiVersion": "v1", "kind": "Config", "current-context": "hook",
		"clusters": [{"name": "hook", "cluster": {"server": %q}}],
		"contexts": [{"name": "hook", "context": {"cluster": "hook"}}]}`, e.webhook.URL)
	e.Kube, err = startKube(text)
	if err != nil {
		e.webhook.Close()
		return nil, err
	}
	return e, nil
}

// Close ends the servers and removes their files.
func (e *EKS) Close() {
	e.Kube.Close()
	e.webhook.Close()
}

// Plugin writes dir/name, a script that runs the real aws program, and returns the command line for
// Kubeconfig.Exec. Each run adds a line to dir/runs.
func (e *EKS) Plugin(dir, name string) ([]string, error) {
	path := filepath.Join(dir, name)
	script := fmt.Sprintf(`#!/bin/sh
echo run >> %q
export AWS_EC2_METADATA_DISABLED=true AWS_ENDPOINT_URL=http://127.0.0.1:1
exec %q "$@"
`, filepath.Join(dir, "runs"), e.aws)
	command := []string{path, "--region", "us-east-1", "eks", "get-token", "--cluster-name", "test", "--output", "json"}
	return command, os.WriteFile(path, []byte(script), 0o700)
}

// RevokeTokens returns once the server refuses every token that it has seen. It remembers a good
// one for 10 s, and no flag changes that.
func (e *EKS) RevokeTokens() error {
	var seen []string
	e.mu.Lock()
	for token := range e.revoked {
		e.revoked[token], seen = true, append(seen, token)
	}
	e.mu.Unlock()
	deadline := time.Now().Add(startLimit)
	for len(seen) > 0 {
		response, err := e.getAs(seen[0], "/api")
		if err != nil {
			return err
		}
		_ = response.Body.Close()
		switch {
		case response.StatusCode == http.StatusUnauthorized:
			seen = seen[1:]
		case time.Now().After(deadline):
			return errors.New("the server still accepts a revoked token")
		default:
			time.Sleep(250 * time.Millisecond)
		}
	}
	return nil
}

func (e *EKS) review(w http.ResponseWriter, r *http.Request) {
	var review struct{ Spec struct{ Token string } }
	_ = json.NewDecoder(r.Body).Decode(&review)
	token := review.Spec.Token
	user := signerOf(token)
	e.mu.Lock()
	revoked := e.revoked[token]
	e.revoked[token] = revoked
	e.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	_, _ = fmt.Fprintf(w, `{"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview",
		"status": {"authenticated": %t, "user": {"username": %q, "groups": [%q]}}}`, user != "" && !revoked, user, adminGroup)
}

// signerOf reads the access key from a token, which is a presigned URL of STS. It is never fetched.
func signerOf(token string) string {
	text, err := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(token, "k8s-aws-v1."))
	if err != nil {
		return ""
	}
	signed, err := url.Parse(string(text))
	if err != nil {
		return ""
	}
	key, _, _ := strings.Cut(signed.Query().Get("X-Amz-Credential"), "/")
	return key
}
