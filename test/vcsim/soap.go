package main

import (
	"bytes"
	"encoding/xml"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
)

const soapCookie = "vmware_soap_session"

// soap applies the sessions' rules to the API that pyvmomi speaks.
func (s *sessions) soap(w http.ResponseWriter, r *http.Request) {
	var envelope struct {
		Body struct {
			Call struct {
				XMLName  xml.Name
				User     string `xml:"userName"`
				Password string `xml:"password"`
			} `xml:",any"`
		}
	}
	body, err := io.ReadAll(r.Body)
	if err != nil || xml.Unmarshal(body, &envelope) != nil {
		http.Error(w, "not SOAP", http.StatusBadRequest)
		return
	}
	call := envelope.Body.Call
	method := call.XMLName.Local
	if method == "Login" {
		s.soapLogin(w, r, body, call.User, call.Password)
		return
	}
	if method == "Logout" && !s.delayLogout(r) {
		return
	}
	id := ""
	if cookie, err := r.Cookie(soapCookie); err == nil {
		id = cookie.Value
	}

	s.mu.Lock()
	user, valid := s.users[id]
	switch {
	case method == "RetrieveServiceContent" || bytes.Contains(body, []byte(">currentSession<")):
	case !valid:
		s.stats.Unauthorized++
	case method == "Logout":
		delete(s.users, id)
		s.stats.Logouts++
	default:
		s.stats.Requests++
		s.stats.RequestsByUser[user]++
		s.stats.RequestsByMethod[method]++
	}
	s.mu.Unlock()
	if !valid {
		r.Header.Del("Cookie") // The simulator still knows a session that we have revoked.
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	s.api.ServeHTTP(w, r)
}

func (s *sessions) soapLogin(w http.ResponseWriter, r *http.Request, body []byte, user, password string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if password != s.password || (s.limit > 0 && len(s.users) >= s.limit) {
		s.stats.Refused++
		// The simulator refuses only an empty password.
		body = bytes.Replace(body, []byte(">"+password+"</password>"), []byte("></password>"), 1)
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	answer := httptest.NewRecorder()
	s.api.ServeHTTP(answer, r)
	for _, cookie := range answer.Result().Cookies() {
		if cookie.Name == soapCookie {
			s.users[cookie.Value] = user
			s.stats.Logins++
		}
	}
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w)
}
