package pipeline

import "time"

// API is how a task reads its endpoint. Strings in Path, Headers and parameters
// may hold run-time values such as {each}.
type API struct {
	// URL is the pipeline's url, to which Path is appended.
	URL    string
	Path   string
	Method string
	// Headers, Query, Body and Form are in the file's order. The file's params
	// have been merged into Query or Body (or Form, if the task has one).
	Headers []Param
	Query   []Param
	Body    []Param
	Form    []Param
	// ParamsIn is where the file's params went, and where a window's bounds go.
	ParamsIn Location

	// OK lists the values that a good body has.
	OK     []Match
	Errors []Rule
	Paging Paging

	// Tasks that take these from the top of the file share one pointer. Each is nil when unset.
	Auth *Auth
	TLS  *TLS
	Rate *Rate

	Retry   Retry
	Timeout time.Duration
}

// Param is a named value of a request.
type Param struct {
	Name string
	// JSON is the value as JSON text. Numbers are as the file wrote them.
	JSON string
}

// Match is a value that a body has at a path. A JSON null also matches an absent key.
type Match struct {
	Path string
	JSON string
}

// Rule says what to do about a response. Status, if not 0, and all of Body must match.
type Rule struct {
	Status int
	Body   []Match
	Then   Action
}

// Action is what a rule does.
type Action string

// The actions of a rule.
const (
	ActionRetry Action = "retry"
	ActionSkip  Action = "skip"
	ActionLogin Action = "login"
	ActionFail  Action = "fail"
)

// Paging is how a list is split over requests.
type Paging struct {
	Kind PagingKind
	// Param carries the page number, offset or cursor.
	Param string
	// First is the number of the first page.
	First int
	// Next is where the next cursor or link is: a path, header.NAME, last.FIELD,
	// or "header" for the Link header.
	Next string
	// SizeParam and Size ask for a page size; they are empty and 0 when unset.
	SizeParam string
	Size      int
	// Pages, Total and More are paths, or header.NAME; empty when unset.
	Pages, Total, More string
	// In is where Param and SizeParam go. It is never empty.
	In Location
}

// PagingKind is a way of asking for the next page.
type PagingKind string

// The kinds of paging.
const (
	PagingNone   PagingKind = "none"
	PagingPage   PagingKind = "page"
	PagingOffset PagingKind = "offset"
	PagingCursor PagingKind = "cursor"
	PagingLink   PagingKind = "link"
)

// Location is a part of a request.
type Location string

// The parts of a request that can carry a parameter.
const (
	InQuery  Location = "query"
	InBody   Location = "body"
	InForm   Location = "form"
	InHeader Location = "header"
	// InPath fills {NAME} in the task's path, where NAME is the parameter's name.
	InPath Location = "path"
)

// Auth is how requests prove who is asking.
type Auth struct {
	Bearer Secret
	Basic  *Basic
	Header map[string]Secret
	Query  map[string]Secret
	OAuth2 *OAuth2
	Login  *Login
	// Variables names the ${} values that the credentials came from, for error messages.
	Variables []string
}

// Basic is HTTP basic authentication.
type Basic struct {
	User     string
	Password Secret
}

// OAuth2 gets access tokens by the client credentials grant or, given a
// RefreshToken, by the refresh token grant.
type OAuth2 struct {
	TokenURL     string
	ClientID     string
	ClientSecret Secret
	Scopes       []string
	RefreshToken Secret
}

// Login gets a token by posting Params, as JSON, to Path.
type Login struct {
	Path   string
	Params []Param
	// Token and Expires are paths into the reply. Expires may be empty.
	Token, Expires string
	// Header and Query say how requests carry the token, which is {token} in their values.
	Header, Query map[string]string
}

// TLS holds PEM text. The file gives either that or the path of a file.
type TLS struct {
	CA, Cert string
	Key      Secret
}

// Rate spaces requests evenly.
type Rate struct {
	// Group names the limit across tasks, pipelines and fetchers. It is never empty.
	Group    string
	Interval time.Duration
}

// Retry bounds the tries of one request.
type Retry struct {
	Attempts        int
	Delay, MaxDelay time.Duration
}

// Secret is a credential. It prints as a mask; convert it to use it.
type Secret string

// String returns a mask, so that a secret that is logged by mistake does not show.
func (Secret) String() string { return "[secret]" }
