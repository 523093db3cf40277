package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

const loopback = "127.0.0.1"

// home is one server's folder, as one command holds it.
type home struct {
	dir   string
	users lock // shared by every command that uses the server
}

// openHome makes the folder that names lead to inside the data folder.
func openHome(dataDir string, names ...string) (*home, error) {
	dataDir, err := filepath.Abs(dataDir)
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(dataDir, filepath.Join(names...))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("%w. Choose a folder that you can write with --data-dir", err)
	}
	if ignore := filepath.Join(dataDir, ".gitignore"); missing(ignore) {
		if err := os.WriteFile(ignore, []byte("*\n"), 0o644); err != nil {
			return nil, err
		}
	}
	users, err := openLock(filepath.Join(dir, "users.lock"))
	return &home{dir: dir, users: users}, err
}

func (h *home) path(name string) string { return filepath.Join(h.dir, name) }

// inTurn calls act while no other command can come, go or start the server.
func (h *home) inTurn(ctx context.Context, act func() error) error {
	turn, err := openLock(h.path("turn.lock"))
	if err != nil {
		return err
	}
	defer turn.release()
	if err := turn.wait(ctx); err != nil {
		return err
	}
	return act()
}

// enter counts this command among the users, and reports whether it is the
// only one. Call it in turn.
func (h *home) enter() (alone bool, err error) {
	if alone, err = h.users.try(); err != nil {
		return false, err
	}
	return alone, h.users.share()
}

// address returns the server's URL as it was last saved, or else fresh. With
// mayMove, a port that something else has taken is swapped for a free one.
// Call it in turn.
func (h *home) address(fresh *url.URL, mayMove bool) (*url.URL, error) {
	address, path := fresh, h.path("url")
	if saved, err := os.ReadFile(path); err == nil {
		if address, err = url.Parse(strings.TrimSpace(string(saved))); err != nil {
			return nil, fmt.Errorf("%s does not hold a URL", path) // the parser's error would show the password
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if address.Host != "" && (!mayMove || bindable(address.Host) == nil) {
		return address, nil
	}
	var err error
	if address.Host, err = freeHost(); err != nil {
		return nil, err
	}
	return address, replaceFile(path, address.String()+"\n")
}

// freeHost picks a port below those that the kernel gives to outgoing
// connections, so that none of them takes it while its server restarts.
func freeHost() (host string, err error) {
	for range 100 {
		host = net.JoinHostPort(loopback, strconv.Itoa(10000+rand.IntN(22000)))
		if err = bindable(host); err == nil {
			return host, nil
		}
	}
	return "", fmt.Errorf("find a free port: %w", err)
}

func bindable(host string) error {
	listener, err := net.Listen("tcp", host)
	if err != nil {
		return err
	}
	return listener.Close()
}

// replaceFile writes a private file that a crash leaves whole, old or new.
func replaceFile(path, text string) error {
	draft, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_SYNC, 0o600)
	if err != nil {
		return err
	}
	_, err = draft.WriteString(text)
	if err := errors.Join(err, draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

func missing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}
