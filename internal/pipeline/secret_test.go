package pipeline

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestVariables(t *testing.T) {
	inFolder(t)
	t.Setenv("N", "42")
	t.Setenv("TRICKY", "a: [${N}\n")
	t.Setenv("EMPTY", "")
	write(t, "value", "from a file\r\n")
	task := loadTask(t, `concurrency: "${N}", params: {a: "${N}", b: "${N:int}", c: "x${N:int}", d: "${TRICKY}",
      e: "$${N} $5 {N}", f: "${file:value}", g: "${EMPTY}"}`)
	same(t, task.Concurrency, 42)
	same(t, task.API.Query, []Param{
		{"a", `"42"`}, {"b", "42"}, {"c", `"x42"`}, {"d", `"a: [${N}\n"`}, {"e", `"${N} $5 {N}"`}, {"f", `"from a file"`}, {"g", `""`},
	})
	for value, want := range map[string]string{
		"${NOT_SET}":    "the environment variable NOT_SET is not set",
		"${EMPTY}":      "must not be empty, but ${EMPTY} is",
		"${TRICKY:int}": "the value of ${TRICKY} must be a whole number",
		"${N:-1}":       "a ${} value is",
		"${N":           "a ${} value is",
		"${file:gone}":  "read gone: no such file",
	} {
		refuse(t, oneTask(`table: "`+value+`"`), "p.yaml:3: tasks.t.table: "+want)
	}
}

// secretPlaces are keys whose %s is a secret.
var secretPlaces = []string{
	`auth: {bearer: "%s"}`,
	`auth: {basic: {user: me, password: "%s"}}`,
	`auth: {basic: {user: "%s"}}`,
	`auth: {header: {X-Who: "Token %s"}}`,
	`auth: {query: {k: "%s"}}`,
	`auth: {oauth2: {token_url: "https://a.test", client_id: me, client_secret: "%s"}}`,
	`auth: {oauth2: {token_url: "https://a.test", client_id: me, refresh_token: "%s"}}`,
	`auth: {login: {path: /login, token: t, params: {user: me, passWord: "%s"}}}`,
	`url: "https://me:%s@api.test"`,
	`url: "https://%s@api.test"`,
	`path: "/a?x=1&access_token=%s"`,
	`headers: {Authorization: "Bearer %s"}`,
	`headers: {X-API-Key: "%s"}`,
	`method: POST, body: {session: {apiKey: ["%s"]}}`,
}

func TestSecretsAreListedAndStayOutOfSettings(t *testing.T) {
	inFolder(t)
	places := []string{`path: "/bot${KEY:secret}/x"`, `params: {code: "v1-${KEY:secret}", again: "${KEY}"}`}
	for _, place := range secretPlaces {
		places = append(places, fmt.Sprintf(place, "${KEY}"), fmt.Sprintf(place, "LITERAL"))
	}
	for _, place := range places {
		fingerprints := map[string]bool{}
		for _, secret := range []string{"CANARY-one", "CANARY-two"} {
			t.Setenv("KEY", secret)
			p := load(t, oneTask(strings.ReplaceAll(place, "LITERAL", secret)))
			if len(p.Secrets) == 0 || p.Secrets[len(p.Secrets)-1] != Secret(secret) && p.Secrets[0] != Secret(secret) {
				t.Errorf("%s: the secret is not listed", place)
			}
			if strings.Contains(p.Tasks[0].Settings.String(), "CANARY") {
				t.Errorf("%s: the settings hold the secret", place)
			}
			fingerprints[p.Tasks[0].Fingerprint] = true
		}
		if len(fingerprints) != 1 {
			t.Errorf("%s: the fingerprint changes with the secret", place)
		}
	}
}

func TestPlainDataIsNoSecret(t *testing.T) {
	inFolder(t)
	t.Setenv("STORE", "7")
	p := load(t, oneTask(`for_each: [a], scope: {s: "${STORE}"},
      params: {site: "${STORE}", sortKey: created_at, keyword: shoes, token_type: user, page_token: x, key: "{each}", auth: true},
      auth: {login: {path: /l, token: data.token, params: {user: admin, site: "${STORE}"}}}`))
	same(t, p.Secrets, nil)

	t.Setenv("SID", "hush")
	p = load(t, oneTask(`scope: {s: "${STORE}"}, headers: {Cookie: "s=${STORE}; id=${SID:secret}"}`))
	same(t, p.Secrets, []Secret{"hush", "s=7; id=hush"})
}

func TestErrorsShowNoSecret(t *testing.T) {
	inFolder(t)
	t.Setenv("KEY", "CANARY\n1")
	for _, keys := range []string{
		`scope: {a: "${KEY:secret}"}`,
		`columns: {a: {default: "${KEY:secret}"}}`,
		`timeout: "${KEY:secret}"`,
		`sync: "${KEY}", auth: {query: {k: "${KEY}"}}`,
		`description: "${KEY}", params: {token: "${KEY}"}`,
		`auth: {bearer: "${KEY}"}`,
		`params: {a: "${KEY:int}"}`,
		`url: "https://me:CANARY@a b"`,
		`tls: {cert: CANARY, key: CANARY}`,
		`auth: {bearer: CANARY: [}`,
		`auth: {bearer: *CANARY }`,
		`auth: {bearer: !CANARY x}`,
		`auth: CANARY`,
	} {
		if _, err := Load(write(t, "p.yaml", oneTask(keys))); err == nil || strings.Contains(err.Error(), "CANARY") {
			t.Errorf("%s: got %v, want an error without the secret", keys, err)
		}
	}
}

func TestCredentialsDoNotFollowATaskToAnotherHost(t *testing.T) {
	inFolder(t)
	const auth = "auth: {bearer: hush}\n"
	refuse(t, oneTask("url: 'https://other.test'")+auth, "p.yaml:3: tasks.t.url: is another host")
	refuse(t, oneTask("url: 'https://other.test'")+"defaults: {headers: {Cookie: a=b}}", "p.yaml:3: tasks.t.url: is another host")
	same(t, load(t, oneTask("url: 'https://other.test', auth: null")+auth).Tasks[0].API.Auth, nil)
	same(t, load(t, oneTask("url: 'https://api.test/v2'")+auth).Tasks[0].API.Auth.Bearer, "hush")
}

func TestLogin(t *testing.T) {
	inFolder(t)
	t.Setenv("PASS", "hush")
	same(t, loadTask(t, `auth: {login: {path: /l, params: {password: "${PASS}"}, token: t, expires: e}}`).API.Auth, &Auth{
		Variables: []string{"PASS"},
		Login: &Login{
			Path: "/l", Params: []Param{{"password", `"hush"`}}, Token: "t", Expires: "e",
			Header: map[string]string{"Authorization": "Bearer {token}"},
		},
	})
}

func TestTLS(t *testing.T) {
	inFolder(t)
	server := httptest.NewTLSServer(nil)
	server.Close()
	der, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	cert := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	key := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
	write(t, "cert.pem", cert)
	write(t, "key.pem", key)
	t.Setenv("CA", cert)

	p := load(t, oneTask(`tls: {ca: "${CA}", cert: cert.pem, key: key.pem}`))
	same(t, p.Tasks[0].API.TLS, &TLS{CA: cert, Cert: cert, Key: Secret(key)})
	same(t, p.Secrets, []Secret{Secret(key)})
	same(t, p.Inputs, []string{"p.yaml", "cert.pem", "key.pem"})
	refuse(t, oneTask("tls: {ca: key.pem}"), "p.yaml:3: tasks.t.tls.ca: holds no PEM certificate")
	refuse(t, oneTask("tls: {cert: cert.pem}"), "p.yaml:3: tasks.t.tls.cert: goes only with key")
	refuse(t, oneTask("tls: {cert: cert.pem, key: cert.pem}"), "p.yaml:3: tasks.t.tls: cert and key are not a pair")
}
