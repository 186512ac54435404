package console

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// rig is a door before a node that answers with the path that it was asked for.
type rig struct {
	*door
	mux *http.ServeMux
}

func newRig() rig {
	r := rig{newDoor(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write([]byte(r.URL.RequestURI() + r.Header.Get("Authorization")))
	})), http.NewServeMux()}
	r.mount(r.mux)
	return r
}

func (r rig) do(method, path, token string, changes ...func(*http.Request)) *httptest.ResponseRecorder {
	req := httptest.NewRequest(method, "http://127.0.0.1:7463"+path, nil)
	req.RemoteAddr = "127.0.0.1:50000"
	req.Header.Set("Authorization", "Bearer "+token)
	for _, change := range changes {
		change(req)
	}
	w := httptest.NewRecorder()
	r.mux.ServeHTTP(w, req)
	return w
}

const summaryPath = "/console/api" + viewsPath + "/summary"

func TestCodeWorksOnceAndSessionsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig()
		code, late := r.codes.issue(), r.codes.issue()
		require.Equal(t, 401, r.do("GET", summaryPath, code).Code, "a code is no session")
		session := r.do("POST", "/console/session", code).Body.String()
		require.Equal(t, viewsPath+"/summary?a=1", r.do("GET", summaryPath+"?a=1", session).Body.String())
		for _, spent := range []string{code, session, ""} {
			require.Equal(t, 401, r.do("POST", "/console/session", spent).Code)
		}

		other := r.do("POST", "/console/session", r.codes.issue()).Body.String()
		r.do("DELETE", "/console/session", other)
		require.Equal(t, 401, r.do("GET", summaryPath, other).Code)

		time.Sleep(codeLifetime)
		require.Equal(t, 401, r.do("POST", "/console/session", late).Code)
		require.Equal(t, 200, r.do("GET", summaryPath, session).Code)
		time.Sleep(sessionLifetime)
		require.Equal(t, 401, r.do("GET", summaryPath, session).Code)
	})
}

func TestSessionReachesOnlyItsRoutes(t *testing.T) {
	r := newRig()
	session := r.sessions.issue()
	for _, path := range []string{"/v1/admin/backup", "/v1/agents/clerk/keys", viewsPath + "/../backup"} {
		require.NotEqual(t, 200, r.do("GET", "/console/api"+path, session).Code, path)
	}
	require.Equal(t, 405, r.do("POST", "/console/api"+LinksPath, session).Code)
}

func TestWhoIsServed(t *testing.T) {
	host := func(name string) func(*http.Request) { return func(r *http.Request) { r.Host = name } }
	header := func(name, value string) func(*http.Request) {
		return func(r *http.Request) { r.Header.Set(name, value) }
	}
	for name, c := range map[string]struct {
		change        func(*http.Request)
		local, remote int // the status without and with --remote-admin
	}{
		"localhost":        {host("LocalHost:8000"), 200, 200},
		"IPv6":             {host("[::1]:7463"), 200, 200},
		"a rebinding name": {host("localhost.example.net:7463"), 403, 403},
		"the public name":  {host("surety.example.com"), 403, 200},
		"another machine":  {func(r *http.Request) { r.RemoteAddr = "192.0.2.1:50000" }, 403, 200},
		"through a proxy":  {header("X-Forwarded-For", "192.0.2.1"), 403, 200},
		"another port":     {header("Sec-Fetch-Site", "same-site"), 403, 403},
		"another site":     {header("Sec-Fetch-Site", "cross-site"), 403, 403},
	} {
		r := newRig()
		for _, want := range []int{c.local, c.remote} {
			for _, path := range []string{"/console/", summaryPath} {
				require.Equal(t, want, r.do("GET", path, r.sessions.issue(), c.change).Code, name)
			}
			r.public = &url.URL{Host: "surety.example.com"}
		}
	}
}
