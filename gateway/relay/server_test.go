package relay_test

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/gateway/mcp"
	"github.com/surety-network/surety/gateway/upstream"
)

// TestMain doubles as a server's program, whose input and output the test holds by a socket.
func TestMain(m *testing.M) {
	addr := os.Getenv("RELAY_TEST_PUPPET")
	if addr == "" {
		os.Exit(m.Run())
	}
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		os.Exit(2)
	}
	fmt.Println("Server 1.0 is listening on stdio")
	fmt.Fprint(os.Stderr, strings.Repeat("log ", 1<<18))
	go func() {
		_, _ = io.Copy(conn, os.Stdin)
		os.Exit(0)
	}()
	_, _ = io.Copy(os.Stdout, conn)
	os.Exit(3)
}

// A server is played by the test, message by message.
type server struct {
	inbox
	upstream.Server

	mu      sync.Mutex
	lives   []net.Conn             // stdio: each process
	session int                    // HTTP: the one that is valid
	streams map[string]chan string // HTTP: by request id, and "" for the standalone stream
	newest  string
	header  http.Header // of the latest POST
}

func stdioServer(t *testing.T) *server {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { l.Close() })
	s := &server{inbox: newInbox(t), Server: upstream.Server{
		Command: []string{os.Args[0]},
		Env:     []string{"RELAY_TEST_PUPPET=" + l.Addr().String(), "GORACE=atexit_sleep_ms=0"},
	}}
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			s.mu.Lock()
			s.lives = append(s.lives, conn)
			s.mu.Unlock()
			go s.readLines(conn)
		}
	}()
	return s
}

func httpServer(t *testing.T) *server {
	s := &server{inbox: newInbox(t), streams: map[string]chan string{"": make(chan string, 16)}}
	web := httptest.NewServer(s)
	t.Cleanup(web.Close)
	s.URL = web.URL
	return s
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	events, status := s.accept(w.Header(), r, body)
	if status != http.StatusOK {
		w.WriteHeader(status)
		return
	}
	w.Header().Set("Content-Type", mcp.TypeEvents)
	for {
		_ = http.NewResponseController(w).Flush()
		select {
		case event, ok := <-events:
			if !ok {
				return
			}
			fmt.Fprintf(w, "data: %s\r\n\r\n", event)
		case <-r.Context().Done():
			if r.Header.Get(mcp.HeaderVersion) == mcp.Modern {
				s.lines <- hungUp
			}
			return
		}
	}
}

// hungUp is what a server hears when a modern request's stream is closed.
const hungUp = "hung up"

func (s *server) accept(h http.Header, r *http.Request, body []byte) (events chan string, status int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch id := r.Header.Get(mcp.HeaderSession); {
	case id != "" && id != fmt.Sprint(s.session):
		return nil, http.StatusNotFound
	case r.Method == http.MethodGet:
		return s.streams[""], http.StatusOK
	case r.Method == http.MethodDelete:
		s.lines <- "deleted"
		return nil, http.StatusNoContent
	}
	s.header = r.Header
	s.lines <- string(body)
	m, err := mcp.Parse(body)
	if err != nil || !m.IsRequest() {
		return nil, http.StatusAccepted
	}
	if m.Method == mcp.MethodInitialize {
		h.Set(mcp.HeaderSession, fmt.Sprint(s.session))
	}
	s.newest = string(m.ID)
	s.streams[s.newest] = make(chan string, 16)
	return s.streams[s.newest], http.StatusOK
}

// say sends a message. Over HTTP a response ends its request's stream, and
// anything else takes the newest open one.
func (s *server) say(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.URL == "" {
		_, err := io.WriteString(s.lives[len(s.lives)-1], text+"\n")
		require.NoError(s.t, err)
		return
	}
	if mcp.Get([]byte(text), "method") != nil {
		cmp.Or(s.streams[s.newest], s.streams[""]) <- text
		return
	}
	id := string(mcp.Get([]byte(text), "id"))
	s.streams[id] <- text
	close(s.streams[id])
	delete(s.streams, id)
}

// die ends the process, or the session with its streams.
func (s *server) die() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, conn := range s.lives {
		conn.Close()
	}
	s.session++
	for id, events := range s.streams {
		if id != "" {
			close(events)
			delete(s.streams, id)
		}
	}
}

// answer hears a request of this method, under whatever id, and gives it a result.
func (s *server) answer(method, body string) *mcp.Message {
	s.t.Helper()
	m := s.next()
	require.Equal(s.t, method, m.Method)
	s.say(result(string(m.ID), body))
	return m
}

func (s *server) lastHeader() http.Header {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.header
}

func (in inbox) readLines(r io.Reader) {
	lines := bufio.NewReader(r)
	for line, err := lines.ReadString('\n'); err == nil; line, err = lines.ReadString('\n') {
		in.lines <- strings.TrimSuffix(line, "\n")
	}
}
