package alert

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"
	"time"

	"github.com/sluice/sluice/internal/screen"
)

// longestAnswer is how much of a receiver's answer is read.
const longestAnswer = 64 << 10

// client follows no redirect, which would take the URL and headers to another
// host. It keeps no connection, since it would post again by itself on one that broke.
var client = &http.Client{
	Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func encode[Body any](body Body) ([]byte, error) {
	text, err := screen.JSON(body, "")
	return []byte(text), err
}

func postJSON[Body any](ctx context.Context, address string, body Body) (answer []byte, err error) {
	encoded, err := encode(body)
	if err != nil {
		return nil, err
	}
	return post(ctx, address, nil, encoded)
}

// post returns the body of an answer in the 200s.
func post(ctx context.Context, address string, header http.Header, body []byte) (answer []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json; charset=utf-8")
	request.Header.Set("User-Agent", "sluice")
	maps.Copy(request.Header, header)
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err = io.ReadAll(io.LimitReader(response.Body, longestAnswer))
	if response.StatusCode/100 != 2 {
		return nil, refusal(response, answer)
	}
	return answer, err
}

func refusal(response *http.Response, answer []byte) *failure {
	f := &failure{reason: fmt.Sprintf("it answered with status %d %s", response.StatusCode, answer)}
	switch response.StatusCode {
	case http.StatusBadRequest, http.StatusConflict, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		f.objects = true
	}
	after := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseInt(after, 10, 32); err == nil {
		f.block = time.Duration(seconds) * time.Second
	} else if at, err := http.ParseTime(after); err == nil {
		f.block = time.Until(at)
	}
	return f
}
