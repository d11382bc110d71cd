package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	sessionPath   = "/rest/com/vmware/cis/session"
	sessionHeader = "vmware-api-session-id"
)

type stats struct {
	Logins, Logouts, Open, Refused, Requests, Unauthorized int
	RequestsByUser, RequestsByMethod                       map[string]int
}

// sessions stands before the API and decides which sessions are valid.
type sessions struct {
	password string
	api      http.Handler

	mu          sync.Mutex
	users       map[string]string // By session id.
	limit       int
	logoutDelay time.Duration
	stats       stats
}

func newSessions(password string, api http.Handler) *sessions {
	counted := stats{RequestsByUser: map[string]int{}, RequestsByMethod: map[string]int{}}
	return &sessions{password: password, api: api, users: map[string]string{}, stats: counted}
}

func (s *sessions) routes() http.Handler {
	mux := http.NewServeMux()
	for _, path := range []string{sessionPath, "/api/session"} {
		mux.HandleFunc("POST "+path, s.login)
		mux.HandleFunc("GET "+path, s.describe)
		mux.HandleFunc("DELETE "+path, s.logout)
	}
	mux.HandleFunc("/control", s.control)
	mux.HandleFunc("/api/", s.forward)
	mux.HandleFunc("/rest/", s.forward)
	mux.HandleFunc("POST /sdk", s.soap)
	mux.Handle("/", s.api)
	return mux
}

func (s *sessions) login(w http.ResponseWriter, r *http.Request) {
	if r.URL.Query().Has("~action") {
		s.describe(w, r)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	user, password, _ := r.BasicAuth()
	if user == "" || password != s.password {
		s.stats.Refused++
		fail(w, http.StatusUnauthorized, "UNAUTHENTICATED")
		return
	}
	if s.limit > 0 && len(s.users) >= s.limit {
		s.stats.Refused++
		fail(w, http.StatusServiceUnavailable, "SERVICE_UNAVAILABLE")
		return
	}
	// The simulator issues the id, so that its own endpoints accept it.
	request, answer := httptest.NewRequest(http.MethodPost, sessionPath, nil), httptest.NewRecorder()
	request.SetBasicAuth(user, password)
	s.api.ServeHTTP(answer, request)
	var id struct{ Value string }
	if err := json.Unmarshal(answer.Body.Bytes(), &id); err != nil {
		fail(w, http.StatusInternalServerError, "ERROR")
		return
	}
	s.users[id.Value] = user
	s.stats.Logins++
	if r.URL.Path == sessionPath {
		reply(w, http.StatusOK, object{"value": id.Value})
	} else {
		reply(w, http.StatusCreated, id.Value)
	}
}

func (s *sessions) describe(w http.ResponseWriter, r *http.Request) {
	user, ok := s.admit(w, r, func(string) {})
	if !ok {
		return
	}
	body := object{"user": user}
	if r.URL.Path == sessionPath {
		body = object{"value": body}
	}
	reply(w, http.StatusOK, body)
}

func (s *sessions) logout(w http.ResponseWriter, r *http.Request) {
	if !s.delayLogout(r) {
		return
	}
	_, ok := s.admit(w, r, func(string) {
		delete(s.users, r.Header.Get(sessionHeader))
		s.stats.Logouts++
	})
	if ok && strings.HasPrefix(r.URL.Path, "/api/") {
		w.WriteHeader(http.StatusNoContent)
	}
}

// delayLogout reports whether the client waited.
func (s *sessions) delayLogout(r *http.Request) bool {
	s.mu.Lock()
	delay := s.logoutDelay
	s.mu.Unlock()
	select {
	case <-time.After(delay):
		return true
	case <-r.Context().Done():
		return delay == 0
	}
}

func (s *sessions) forward(w http.ResponseWriter, r *http.Request) {
	_, ok := s.admit(w, r, func(user string) {
		s.stats.Requests++
		s.stats.RequestsByUser[user]++
	})
	if ok {
		s.api.ServeHTTP(w, r)
	}
}

// admit calls record under the lock if the request's session is valid, and refuses it otherwise.
func (s *sessions) admit(w http.ResponseWriter, r *http.Request, record func(user string)) (string, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	user, ok := s.users[r.Header.Get(sessionHeader)]
	if ok {
		record(user)
	} else {
		s.stats.Unauthorized++
		fail(w, http.StatusUnauthorized, "UNAUTHENTICATED")
	}
	return user, ok
}

// control applies the settings in its query and answers with the counters.
func (s *sessions) control(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	query := r.URL.Query()
	if query.Has("revoke") {
		clear(s.users)
	}
	if query.Has("password") {
		s.password = query.Get("password")
	}
	if limit, err := strconv.Atoi(query.Get("limit")); err == nil {
		s.limit = limit
	}
	if delay, err := time.ParseDuration(query.Get("logout-delay")); err == nil {
		s.logoutDelay = delay
	}
	s.stats.Open = len(s.users)
	reply(w, http.StatusOK, s.stats)
}

type object = map[string]any

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func fail(w http.ResponseWriter, status int, kind string) {
	reply(w, status, object{"error_type": kind, "messages": []object{{"default_message": http.StatusText(status)}}})
}
