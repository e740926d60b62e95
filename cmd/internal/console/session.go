package console

import (
	"crypto/rand"
	"crypto/sha256"
	"maps"
	"net"
	"net/http"
	"sync"
	"time"

	"bunraku/cmd/internal/operator"
	"bunraku/cmd/internal/web"
)

const (
	signInPath = "/console/sign-in"
	// LinkLife is how long a link to sign in works, if it is not used.
	LinkLife    = 10 * time.Minute
	sessionLife = 12 * time.Hour
)

// SignIn gives an operator a link that opens the console once.
var SignIn = operator.Endpoint[struct{}, Link]{Name: "console"}

// Link is a path on the server that was asked.
type Link struct {
	Path string `json:"path"`
}

// sessions holds the digests of live tokens, so that finding one takes no
// longer for a near miss. A restart signs everyone out.
type sessions struct {
	mutex  sync.Mutex
	tokens map[[sha256.Size]byte]ticket
}

type ticket struct {
	expires time.Time
	// invitation is set for a link's token, which opens no page itself.
	invitation bool
}

func (s *sessions) issue(now time.Time, granted ticket) string {
	token := rand.Text()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.tokens == nil {
		s.tokens = map[[sha256.Size]byte]ticket{}
	}
	maps.DeleteFunc(s.tokens, func(_ [sha256.Size]byte, old ticket) bool { return now.After(old.expires) })
	s.tokens[sha256.Sum256([]byte(token))] = granted
	return token
}

func (s *sessions) invite(now time.Time) string { return s.issue(now, ticket{now.Add(LinkLife), true}) }

// accepts reports whether a token is live and of the kind. It uses an invitation up.
func (s *sessions) accepts(now time.Time, token string, invitation bool) bool {
	digest := sha256.Sum256([]byte(token))
	s.mutex.Lock()
	defer s.mutex.Unlock()
	found := s.tokens[digest]
	if found.invitation && invitation {
		delete(s.tokens, digest)
	}
	return now.Before(found.expires) && found.invitation == invitation
}

// cookieName holds the port, since browsers share cookies among a host's servers.
func cookieName(r *web.Request) string {
	_, port, _ := net.SplitHostPort(r.Host)
	return "__Host-bunraku" + port
}

func (c *Console) signedIn(r *web.Request) bool {
	cookie, err := r.Cookie(cookieName(r))
	return err == nil && c.sessions.accepts(time.Now(), cookie.Value, false)
}

func (c *Console) signIn(w http.ResponseWriter, r *web.Request) error {
	now := time.Now()
	if c.sessions.accepts(now, r.URL.Query().Get("token"), true) {
		http.SetCookie(w, &http.Cookie{
			Name: cookieName(r), Value: c.sessions.issue(now, ticket{expires: now.Add(sessionLife)}),
			Path: "/", MaxAge: int(sessionLife.Seconds()), Secure: true, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		})
	} else if !c.signedIn(r) {
		return showMessage(w, r, http.StatusUnauthorized, nil, "This link is used up", "A link works once, and not for long. Run `bunraku console` for another.")
	}
	http.Redirect(w, r.Request, "/console/", http.StatusSeeOther)
	return nil
}
