//go:build backends || matrix

package parity

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"turbod/test/backend"
	"turbod/test/harness"
)

// defaultSuite runs every default group.
func defaultSuite(t *testing.T, env harness.Environment) suite {
	moto := backend.Must(t, backend.StartMoto)
	vcenter := backend.Must(t, backend.StartVCenter)
	web := httptest.NewServer(http.HandlerFunc(serveWeb))
	t.Cleanup(web.Close)
	return suite{
		groups: "default", env: env, vars: map[string]any{"web": web.URL}, environ: slices.Concat(moto.Environ(), vcenter.Environ()),
		prepare: func(t *testing.T, _ *harness.Sandbox) { require.NoError(t, moto.Reset()) },
	}
}

// serveWeb echoes what could leak from one request to the next.
func serveWeb(w http.ResponseWriter, r *http.Request) {
	w.Header()["Date"] = nil
	w.Header().Set("Content-Type", "text/plain")
	switch r.URL.Path {
	case "/login":
		http.SetCookie(w, &http.Cookie{Name: "session", Value: "first"})
	case "/moved":
		http.Redirect(w, r, "/echo", http.StatusFound)
	case "/missing":
		w.WriteHeader(http.StatusNotFound)
	}
	body, _ := io.ReadAll(r.Body)
	fmt.Fprintf(w, "%s %s cookie=%q auth=%q %s\n", r.Method, r.URL, r.Header.Get("Cookie"), r.Header.Get("Authorization"), body)
}

// assertBreadth keeps the default groups from shrinking unnoticed.
func assertBreadth(t *testing.T, stock *harness.Report) {
	builtin, others := map[string]bool{}, map[string]bool{}
	for _, task := range stock.Tasks {
		if !ranModule(task) {
			continue
		}
		if strings.HasPrefix(task.Action, "ansible.builtin.") {
			builtin[task.Action] = true
		} else if strings.Count(task.Action, ".") >= 2 && !strings.HasPrefix(task.Action, "ansible.legacy.") {
			others[task.Action] = true
		}
	}
	t.Logf("%d tasks, %d builtin modules, %d from collections", len(stock.Tasks), len(builtin), len(others))
	assert.GreaterOrEqual(t, len(builtin), 40, "builtin modules")
	assert.GreaterOrEqual(t, len(others), 20, "modules from collections")
}
