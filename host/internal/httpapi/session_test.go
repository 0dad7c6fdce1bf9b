package httpapi_test

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"github.com/mcpblock/mcpblock/host/internal/httpapi"
	"github.com/mcpblock/mcpblock/internal/testing/check"
)

const annLogin = `{"user":"ann","password":"a long password"}`

func addAnn(root client) {
	root.expectStatus(201, "POST users", `{"name":"ann","role":"builder","password":"a long password"}`)
}

func TestSetup_AcceptsCodeOnce(t *testing.T) {
	t.Parallel()
	root, a := startServer(t, httpapi.Options{})
	ann, code := root.withCookieJar(), check.Must(a.Access.SetupCode(t.Context()))
	ann.expectStatus(200, "GET session", "", `{"needsSetup":true}`)
	ann.expectStatus(422, "POST session/setup", `{"code":"`+code+`","user":"ann","password":"short"}`, `"path":"password"`)
	ann.expectStatus(200, "POST session/setup", `{"code":"`+code+`",`+annLogin[1:], `"role":"admin"`)
	ann.expectStatus(200, "GET session", "", `"needsSetup":false`, `"user":"ann"`)
	root.withCookieJar().expectStatus(403, "POST session/setup", `{"code":"`+code+`","user":"eve","password":"a long password"}`)
}

func TestLogin_EndsOnLogoutOrPasswordChange(t *testing.T) {
	t.Parallel()
	root, _ := startServer(t, httpapi.Options{})
	addAnn(root)
	firstBrowser, secondBrowser := root.withCookieJar(), root.withCookieJar()
	check.Equal(t, "challenge", firstBrowser.expectStatus(401, "GET me", "", `"code":"unauthenticated"`).header.Get("WWW-Authenticate"), "Bearer")
	login := firstBrowser.expectStatus(200, "POST session", annLogin)
	cookie := check.Must(http.ParseSetCookie(login.header.Get("Set-Cookie")))
	if !cookie.HttpOnly || cookie.SameSite != http.SameSiteStrictMode || cookie.Secure || strings.Contains(login.body, cookie.Value) {
		t.Errorf("cookie %v with body %s", cookie, login.body)
	}
	secondBrowser.expectStatus(200, "POST session", annLogin)
	firstBrowser.withToken("wrong").expectStatus(401, "GET me", "")

	firstBrowser.expectStatus(204, "PUT me/password", `{"current":"a long password","password":"a longer password"}`)
	secondBrowser.expectStatus(401, "GET me", "")
	firstBrowser.expectStatus(200, "GET me", "")

	copiedSession := root.withCookieJar().withHeader("Cookie", firstBrowser.httpClient.Jar.Cookies(check.Must(url.Parse(root.baseURL)))[0].String())
	copiedSession.expectStatus(200, "GET me", "")
	firstBrowser.expectStatus(204, "DELETE session", "")
	copiedSession.expectStatus(401, "GET me", "")
}

func TestLoginCookie_IsSecureBehindHTTPS(t *testing.T) {
	t.Parallel()
	root, _ := startServer(t, httpapi.Options{URL: &url.URL{Scheme: "https", Host: "agents.example.com"}})
	addAnn(root)
	// A proxy may replace the Host header, and an old browser sends no Sec-Fetch-Site.
	login := root.withCookieJar().withHeader("Origin", "https://agents.example.com").expectStatus(200, "POST session", annLogin)
	check.Contains(t, login.header.Get("Set-Cookie"), "__Host-mcpblock=", "Secure")
}

func TestLogin_ThrottlesFailedAttempts(t *testing.T) {
	t.Parallel()
	root, _ := startServer(t, httpapi.Options{})
	addAnn(root)
	for range 5 {
		root.withCookieJar().expectStatus(401, "POST session", `{"user":"ann","password":"a guess"}`)
	}
	check.Equal(t, "Retry-After", root.withCookieJar().expectStatus(429, "POST session", annLogin, `"code":"busy"`).header.Get("Retry-After"), "60")
}

func TestForwardedFor_IsTrustedOnlyFromProxies(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		proxies           []netip.Prefix
		otherClientStatus int
	}{"direct": {nil, 429}, "proxied": {[]netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}, 401}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			root, _ := startServer(t, httpapi.Options{Proxies: c.proxies})
			attemptLogin := func(status, n int, forwarded string) {
				root.withCookieJar().withHeader("X-Forwarded-For", forwarded).expectStatus(status, "POST session", fmt.Sprintf(`{"user":"u%d","password":"a guess"}`, n))
			}
			for n := range 20 { // the client wrote the first address, and the proxies the rest
				attemptLogin(401, n, fmt.Sprintf("198.51.100.%d, 203.0.113.1, 127.0.0.2", n))
			}
			attemptLogin(429, 20, "203.0.113.1")
			attemptLogin(c.otherClientStatus, 21, "203.0.113.2")
		})
	}
}
