package pipeline

import (
	"math"
	"slices"

	"github.com/sluice/sluice/internal/timefmt"
)

// The forms of single values.
var (
	text         = &form{scalar: typeText}
	anyText      = &form{scalar: typeText, empty: true}
	boolean      = &form{scalar: typeBoolean, choices: []string{"true", "false"}}
	constant     = &form{scalar: typeConstant, empty: true}
	anyJSON      = &form{scalar: typeJSON, empty: true}
	duration     = parsedBy(ParseDuration)
	span         = parsedBy(parseSpan)
	cronLine     = parsedBy(parseCron)
	timeFormat   = parsedBy(timefmt.New)
	decimal      = parsedBy(parseDecimal)
	rateLimit    = parsedBy(parseRate)
	identifier   = checked(validIdentifier)
	absoluteURL  = checked(validURL).as(address)
	headerValue  = &form{scalar: typeText, empty: true, valid: validHeaderValue}
	parameters   = mappingOf(validName, anyJSON.as(byName)).defined("parameters")
	bodyMatchers = mappingOf(validName, anyJSON)
)

func integer(least, most int) *form {
	return &form{scalar: typeInteger, valid: func(text string) error { return validInteger(text, least, most) }}
}

var fileForm = object(slices.Concat([]key{
	optional("name", text, "The pipeline's name, under which its runs and cursors are kept. Default: the file's name without its extension."),
	optional("extends", text, "Another pipeline file to start from."),
	optional("schema", checked(validSchema), "The PostgreSQL schema of the tables, made if missing. Default: public."),
	optional("timezone", parsedBy(parseZone), "The IANA zone of schedules, day boundaries and times that name none. Default: UTC."),
	optional("defaults", taskForm, "Task keys that apply to every task."),
	optional("tasks", mappingOf(validName, taskForm), "The tasks by name. Each copies one endpoint into one table."),
	namingKey,
	alertsKey,
	modelsKey,
	datasetsKey,
}, sharedKeys)...)

// sharedKeys may stand at the top of the file as well as in a task.
var sharedKeys = []key{
	optional("url", absoluteURL, "The API's base URL."),
	databaseKey,
	optional("auth", authForm, "How requests prove who is asking."),
	optional("tls", object(
		optional("ca", text.as(private), "Authorities to trust: PEM text or a file's path."),
		optional("cert", text.as(private), "The client certificate: PEM text or a file's path."),
		optional("key", text.as(private), "The client certificate's key: PEM text or a file's path."),
	).defined("tls"), "Certificates for HTTPS."),
	optional("rate", oneOf(rateLimit, object(
		required("limit", rateLimit, "Requests in a period, such as 10/s."),
		optional("group", text, "A name under which tasks and pipelines share the limit."),
	)).defined("rate"), "The most requests in a period, such as 10/s, evenly spaced across all fetchers."),
	optional("schedule", cronLine, "When to run, as a cron expression in the pipeline's zone."),
	quietKey,
}

var authForm = object(
	optional("bearer", checked(validHeaderValue).as(credential), "A token, sent as Authorization: Bearer."),
	optional("basic", object(
		required("user", text.as(private), "The user's name."),
		optional("password", anyText.as(credential), "The user's password."),
	), "HTTP basic authentication."),
	optional("header", mappingOf(validHeaderName, checked(validHeaderValue).as(credential)), "Secret headers."),
	optional("query", mappingOf(validName, text.as(credential)), "Secret query parameters."),
	optional("oauth2", object(
		required("token_url", absoluteURL, "Where tokens are issued."),
		required("client_id", text.as(private), "The client's id."),
		optional("client_secret", text.as(credential), "The client's secret."),
		optional("scopes", oneOrMore(text), "The scopes to ask for."),
		optional("refresh_token", text.as(credential), "Use the refresh token grant, starting from this token."),
	), "OAuth 2 access tokens, renewed as they expire."),
	optional("login", object(
		required("path", text.as(address), "Where to post the login."),
		optional("params", parameters, "The login's JSON body."),
		required("token", text, "The path to the token in the reply."),
		optional("expires", text, "The path to the token's expiry in the reply."),
		optional("send", object(
			optional("header", mappingOf(validHeaderName, headerValue.as(private)), "Headers, in which {token} is the token."),
			optional("query", mappingOf(validName, text.as(private)), "Query parameters, in which {token} is the token."),
		), "How requests carry the token. Default: Authorization: Bearer {token}."),
	), "A token from the API's own login endpoint."),
).defined("auth")

var taskForm = object(slices.Concat(sharedKeys, requestKeys, filesKeys, sqlKeys, syncKeys, tableKeys)...).defined("task")

var requestKeys = []key{
	optional("path", (&form{scalar: typeText, empty: true, valid: validPath}).as(address), "Appended to url."),
	optional("method", choice("GET", "POST"), "The HTTP method. Default: GET."),
	optional("headers", mappingOf(validHeaderName, headerValue.as(byName)), "Request headers."),
	optional("params", parameters, "Parameters: in the query for GET, in the JSON body (or the form) for POST."),
	optional("query", parameters, "Parameters of the query."),
	optional("body", parameters, "Members of the JSON body."),
	optional("form", parameters, "Fields of a URL-encoded body."),
	optional("records", anyText, "The path to the records. A final ? lets it be missing. Default: the body itself."),
	optional("ok", bodyMatchers, "Values that a good body has, by path. null matches an absent key."),
	optional("errors", listOf(object(
		optional("status", integer(100, 599), "The HTTP status to match."),
		optional("body", bodyMatchers, "Values to match in the body, by path."),
		required("then", choice("retry", "skip", "login", "fail"), "What to do."),
	)), "Rules for responses. The first that matches wins."),
	optional("retry", object(
		optional("attempts", integer(1, 1000), "Tries of one request, the first included. Default: 8."),
		optional("delay", span, "The first wait. Default: 500ms."),
		optional("max_delay", span, "The longest wait. Default: 1m."),
	), "How a failed request is tried again."),
	optional("timeout", span, "The time allowed for one request. Default: 60s."),
	optional("concurrency", integer(1, 256), "The most requests in flight for the task. Default: 4."),
	optional("paging", oneOf(choice("none"), object(
		optional("page", text, "The parameter that takes a page number."),
		optional("first", integer(0, math.MaxInt32), "The number of the first page. Default: 1."),
		optional("pages", text, "The path to the number of pages, or header.NAME."),
		optional("offset", text, "The parameter that takes the number of records to pass over."),
		optional("cursor", text, "The parameter that takes a cursor."),
		optional("next", text, "Where the next cursor is: a path, header.NAME or last.FIELD."),
		optional("link", text, "Where the next page's URL is: header for the Link header, or a path."),
		optional("size", mappingOf(validName, integer(1, math.MaxInt32)), "The parameter that sets the page size, and its value."),
		optional("total", text, "The path to the number of records, or header.NAME."),
		optional("more", text, "The path to a flag that is false on the last page, or header.NAME."),
		optional("in", choice("query", "body", "form", "header", "path"), "Where paging parameters go. Default: with params."),
	)), "How the list is split over requests. Default: none."),
}

var syncKeys = []key{
	optional("sync", choice("full", "window", "new"), "How much a run reads. Default: full."),
	optional("time", object(
		optional("from_param", text, "The parameter that takes a window's start."),
		optional("to_param", text, "The parameter that takes a window's end."),
		optional("format", timeFormat, "How times are sent: rfc3339 (default), datetime, date, unix, unix_ms or a strftime pattern."),
		optional("field", text, "The path to a record's time."),
		optional("field_format", timeFormat, "How field is spelled. Default: format."),
		optional("start", parsedBy(parseStart), "The date or time at which the first run begins."),
		optional("step", span, "The length of a window. Default: one window."),
		optional("lookback", duration, "How far before the cursor a run begins."),
		optional("idle", object(
			required("hours", parsedBy(parseHours), "The quiet hours, such as 04:00-16:00."),
			required("step", span, "The length of a window in those hours."),
		), "Another step for the quiet hours of each day."),
		optional("rescan", object(
			required("last", span, "How far back to read."),
			required("schedule", cronLine, "When to read it, as a cron expression."),
		), "A longer range that is read again on a schedule."),
	), "How the task asks for, and recognises, a range of time."),
	optional("for_each", oneOf(listOf(anyJSON), object(
		optional("sql", text, "A query whose first column gives the values."),
		optional("task", text, "The parent task, whose rows give the values."),
		optional("column", identifier, "The parent's column."),
		optional("refresh", span, "Fetch a value again when it was last fetched this long ago."),
	)), "Values for {each}. One request is made for each."),
}

var metadataColumns = []string{
	"payload", "content_hash", "fetched_at", "is_delete", "source_endpoint", "source_file", "record_index", "lot_name",
}

var tableKeys = []key{
	optional("table", identifier, "The target table. Default: the task's name."),
	optional("description", anyText, "The table's comment."),
	optional("key", oneOrMore(identifier), "The columns that identify a row, or content, or position in a file. Default: position for a log, else the table's primary key, else id."),
	optional("scope", mappingOf(validColumn, constant), "Column values that mark this task's share of a table."),
	optional("unwrap", oneOrMore(text), "Objects whose fields are lifted to the top of the record."),
	optional("columns", columnsForm, "Declared columns. Other fields still load."),
	optional("nulls", oneOrMore(anyText), "Strings that mean null."),
	optional("hash", object(
		required("ignore", oneOrMore(text), "Paths whose changes do not count."),
	), "What the content hash leaves out."),
	optional("explode", oneOf(text, listOf(text), mappingOf(validName, object(
		optional("table", identifier, "The child table. Default: TABLE__PATH."),
		optional("columns", columnsForm, "The child table's declared columns."),
	))), "Paths to arrays whose elements load as rows of child tables."),
	optional("conflict", choice(conflictNames...), "What a changed record does to its stored row. Default: update."),
	optional("deletes", oneOf(choice("all", "none"), object(
		optional("all", boolean, "A run is a snapshot of everything in scope."),
		optional("within", identifier, "A run is a snapshot of its range of this time column."),
		optional("last", span, "With sync: full, the range, back from the run's start."),
		optional("max", parsedBy(parsePercent), "The largest share of live rows that a sweep marks without approval. Default: 30%."),
	)), "Marks rows that a complete read no longer holds. Default: none."),
	optional("new_columns", choice("add", "ignore", "fail"), "What a field with no column does. Default: add in tables that Sluice made, else ignore."),
	optional("metadata", oneOrMore(choice(metadataColumns...)), "The metadata columns of a new table. Default: payload, content_hash, fetched_at, is_delete."),
	optional("indexes", listOf(oneOrMore(identifier)), "Indexes, each a column or a list of columns."),
	checksKey,
	partitionKey,
	historyKey,
	testsKey,
}

var columnsForm = mappingOf(validColumn, object(
	optional("from", oneOrMore(text), "Paths to read. The first that is not empty wins."),
	optional("value", anyJSON, "A constant, which may hold run-time values such as {each}."),
	optional("type", parsedBy(parseColumnType), "The PostgreSQL type, where Sluice makes the column."),
	optional("required", boolean, "Reject a record that has no value for it."),
	optional("default", anyJSON, "The value that stands in for null."),
	optional("format", timeFormat, "How the source spells this column's times."),
	optional("comment", anyText, "The column's comment."),
	optional("clean", oneOrMore(choice("trim", "upper", "lower")), "Steps applied to text, in order."),
	optional("replace", object(
		required("pattern", checked(validPattern), "A regular expression, in RE2 syntax."),
		optional("with", anyText, "What each match becomes; $1 is its first group. Default: nothing."),
	), "Replaces the matches of a pattern."),
	optional("map", mappingOf(nil, anyJSON), "Replaces whole values."),
	optional("divide", checked(validDivisor), "Divides a number, exactly."),
	optional("clamp", object(
		optional("min", decimal, "The least value."),
		optional("max", decimal, "The greatest value."),
	), "Moves a number into a range."),
)).defined("columns")
