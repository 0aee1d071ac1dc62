package gitsync_test

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/waybill-gitops/waybill/gitsync"
	"github.com/waybill-gitops/waybill/internal/sandbox/capped"
	"github.com/waybill-gitops/waybill/internal/sandbox/faultproxy"
)

// intercept puts a handler in front of the server, and returns the repository's URL through it.
func (f *fixture) intercept(handle func(w http.ResponseWriter, r *http.Request, next http.Handler)) string {
	target, err := url.Parse(f.server.URL)
	require.NoError(f.t, err)
	next := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: target.Scheme, Host: target.Host})
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, next) }))
	f.t.Cleanup(front.Close)
	return front.URL + target.Path
}

func TestEmptyRemoteAndMissingBranchAreNamedAndAwaited(t *testing.T) {
	overBoth(t, func(t *testing.T, f *fixture, url string) {
		repo := f.open(gitsync.Options{URL: url})
		_, err := repo.Fetch(t.Context(), "main")
		require.ErrorIs(t, err, gitsync.ErrEmptyRemote)

		id := f.push(files{"a": "1"})
		_, err = repo.Fetch(t.Context(), "master")
		require.ErrorIs(t, err, gitsync.ErrBranchNotFound)
		require.ErrorContains(t, err, `["main"]`)
		require.Equal(t, id, f.fetch(repo).ID())
	})
}

func TestRewrittenHistoryIsFollowedAndReported(t *testing.T) {
	overBoth(t, func(t *testing.T, f *fixture, url string) {
		repo := f.open(gitsync.Options{URL: url})
		first := f.push(files{"a": "1"})
		f.fetch(repo)
		f.push(files{"a": "2"})
		dropped := f.fetch(repo)
		require.Empty(t, f.logs.String())

		f.git("reset", "--hard", first)
		f.commit(files{"a": "3"})
		f.git("push", "--force", "origin", "main")
		head := f.fetch(repo)
		require.Equal(t, "3", read(t, head, "a"))
		require.Equal(t, "2", read(t, dropped, "a"))
		require.Contains(t, f.logs.String(), "history was rewritten")

		root, err := repo.At(first)
		require.NoError(t, err)
		for snap, want := range map[*gitsync.Snapshot]bool{root: true, head: true, dropped: false} {
			got, err := gitsync.IsAncestor(snap, head)
			require.NoError(t, err)
			require.Equal(t, want, got)
		}
	})
}

func TestAtRefusesWhatIsNotAFetchedCommit(t *testing.T) {
	f := newFixture(t)
	id := f.push(files{"a": "1"})
	repo := f.open(gitsync.Options{})
	f.fetch(repo)
	for _, bad := range []string{"", "main", id[:12], strings.Repeat("1", 40), f.git("rev-parse", "HEAD^{tree}")} {
		_, err := repo.At(bad)
		require.ErrorIs(t, err, gitsync.ErrCommitNotFound, bad)
	}
	f.fetch(repo)
	require.Empty(t, f.logs.String(), "the cache was not rebuilt")
}

func TestQuietPollIsOneRequestAndNoWrite(t *testing.T) {
	f := newFixture(t)
	f.push(files{"a": "1"})
	var requests atomic.Int32
	cache := t.TempDir()
	repo := f.open(gitsync.Options{CacheDir: cache, URL: f.intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		requests.Add(1)
		next.ServeHTTP(w, r)
	})})
	f.fetch(repo)
	manifest := glob(t, cache, "*", "waybill.json")[0]
	before, err := os.Stat(manifest)
	require.NoError(t, err)

	requests.Store(0)
	f.fetch(repo)
	require.EqualValues(t, 1, requests.Load())
	after, err := os.Stat(manifest)
	require.NoError(t, err)
	require.True(t, os.SameFile(before, after))
}

func TestHangingRemoteMeetsADeadline(t *testing.T) {
	if !capped.Here(t) {
		return
	}
	f := newFixture(t)
	proxy, url := f.proxy()
	proxy.Set(faultproxy.Hang)
	repo := f.open(gitsync.Options{URL: url, Timeout: 50 * time.Millisecond})
	_, err := repo.Fetch(t.Context(), "main")
	require.ErrorIs(t, err, context.DeadlineExceeded)
	_, err = repo.Commit(t.Context(), "main", change(files{"a": "1"}))
	require.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestSilentSSHServerMeetsADeadline(t *testing.T) {
	if !capped.Here(t) {
		return
	}
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer silent.Close()
	key, _ := newSSHKey(t)
	repo := (&fixture{t: t}).open(gitsync.Options{
		URL: "ssh://git@" + silent.Addr().String() + "/repo.git", Timeout: 50 * time.Millisecond,
		Auth: gitsync.Auth{SSHKeyFile: tempFile(t, key), KnownHostsFile: tempFile(t, "")},
	})
	_, err = repo.Fetch(t.Context(), "main")
	require.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestHangingFetchDoesNotBlockReading(t *testing.T) {
	f := newFixture(t)
	id := f.push(files{"a": "1"})
	proxy, url := f.proxy()
	repo := f.open(gitsync.Options{URL: url, Timeout: time.Hour})
	f.fetch(repo)

	hanging, done := make(chan struct{}), make(chan error)
	proxy.SetHooks(faultproxy.Hooks{Before: func(faultproxy.Request) faultproxy.Fault {
		close(hanging)
		return faultproxy.Hang
	}})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() {
		_, err := repo.Fetch(ctx, "main")
		done <- err
	}()
	<-hanging
	head, err := repo.Head("main")
	require.NoError(t, err)
	require.Equal(t, "1", read(t, head, "a"))
	_, err = repo.At(id)
	require.NoError(t, err)
	cancel()
	require.ErrorIs(t, <-done, context.Canceled)
}

func TestOutagesAreReportedAndOutlived(t *testing.T) {
	f := newFixture(t)
	proxy, url := f.proxy()
	repo := f.open(gitsync.Options{URL: url})
	for fault, cause := range map[faultproxy.Fault]string{faultproxy.Reset: "info/refs", faultproxy.Throttle: "429", faultproxy.Fail: "500"} {
		id := f.push(files{"a": string(fault)})
		proxy.Set(fault)
		_, err := repo.Fetch(t.Context(), "main")
		require.ErrorContains(t, err, cause)
		proxy.Set(faultproxy.Pass)
		require.Equal(t, id, f.fetch(repo).ID())
	}
}

func TestTruncatedPackIsNotKept(t *testing.T) {
	f := newFixture(t)
	f.history(20, 5)
	var cut atomic.Bool
	cut.Store(true)
	cache := t.TempDir()
	repo := f.open(gitsync.Options{CacheDir: cache, URL: f.intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method != http.MethodPost || !cut.Load() {
			next.ServeHTTP(w, r)
			return
		}
		whole := httptest.NewRecorder()
		next.ServeHTTP(whole, r)
		w.Header().Set("Content-Type", whole.Header().Get("Content-Type"))
		_, _ = w.Write(whole.Body.Next(whole.Body.Len() / 2))
	})})
	_, err := repo.Fetch(t.Context(), "main")
	require.Error(t, err)
	require.Empty(t, glob(t, cache, "*", "objects", "pack", "*"))
	cut.Store(false)
	require.Equal(t, f.serverGit("rev-parse", "main"), f.fetch(repo).ID())
}

func TestServerThatDemandsMultiAckIsServed(t *testing.T) {
	f := newFixture(t)
	repo := f.open(gitsync.Options{URL: f.intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		body, _ := io.ReadAll(r.Body)
		if r.Method == http.MethodPost && !bytes.Contains(body, []byte("multi_ack")) {
			http.Error(w, "clients must support multi-ack", http.StatusBadRequest)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		next.ServeHTTP(w, r)
	})})
	for _, content := range []string{"1", "2", "3"} {
		f.push(files{"a": content})
		require.Equal(t, content, read(t, f.fetch(repo), "a"))
	}
}

func TestPathRemoteNeedsNoGitProgram(t *testing.T) {
	f := newFixture(t)
	f.push(files{"a": "packed"})
	f.serverGit("gc", "--quiet")
	f.push(files{"b": "loose"})
	path := os.Getenv("PATH")

	t.Setenv("PATH", "")
	snap := f.write(f.open(gitsync.Options{URL: "file://" + f.server.Dir}), files{"c": "new"}).Snapshot
	t.Setenv("PATH", path)
	require.Equal(t, "packed", read(t, snap, "a"))
	require.Equal(t, "loose", read(t, snap, "b"))
	require.Equal(t, "new", f.serverGit("show", "main:c"))
}

func TestPathRemoteIsFollowedThroughGitGC(t *testing.T) {
	f := newFixture(t)
	repo := f.open(gitsync.Options{URL: f.server.Dir})
	for _, content := range []string{"1", "2", "3"} {
		f.push(files{"a": content})
		f.serverGit("gc", "--quiet", "--prune=now")
		require.Equal(t, content, read(t, f.write(repo, files{"b": content}).Snapshot, "a"))
	}
	f.serverGit("fsck", "--strict")
}

func TestShallowRemoteIsNamedAsTheCause(t *testing.T) {
	f := newFixture(t)
	f.history(3, 1)
	shallow := filepath.Join(t.TempDir(), "shallow")
	f.serverGit("clone", "--depth=1", "file://"+f.server.Dir, shallow)
	_, err := f.open(gitsync.Options{URL: shallow}).Fetch(t.Context(), "main")
	require.ErrorContains(t, err, "shallow or partial clone")
}
