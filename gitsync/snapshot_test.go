package gitsync_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/waybill-gitops/waybill/gitsync"
	"github.com/waybill-gitops/waybill/internal/sandbox/capped"
)

func TestSnapshotIsAFileSystemRootedAtThePath(t *testing.T) {
	f := newFixture(t)
	f.commit(files{"outside": "0", "deploy/a.b": "1", "deploy/a/b": "2", "deploy/a-b/é ü": "3", "deploy/empty": ""})
	f.link("a/b", "deploy/link")
	id := f.push(nil)
	snap := f.fetch(f.open(gitsync.Options{Path: "deploy"}))
	require.NoError(t, fstest.TestFS(snap, "a.b", "a/b", "a-b/é ü", "empty", "link"))
	for _, name := range []string{"outside", "a.b/c"} {
		_, err := snap.Stat(name)
		require.ErrorIs(t, err, fs.ErrNotExist)
	}
	_, err := snap.ReadFile("../outside")
	require.ErrorIs(t, err, fs.ErrInvalid)

	require.Equal(t, id, snap.ID())
	require.Equal(t, f.git("log", "-1", "--format=%s|%an|%ae|%cd", "--date=format:%F %T"),
		strings.Join([]string{snap.Subject(), snap.Author().Name, snap.Author().Email, snap.Time().Format("2006-01-02 15:04:05")}, "|"))

	_, err = f.fetch(f.open(gitsync.Options{Path: "deplyo"})).ReadDir(".")
	require.ErrorIs(t, err, fs.ErrNotExist)
	require.ErrorContains(t, err, "no folder deplyo (git.path)")
}

func TestSymlinksResolveOnlyInsideTheRepository(t *testing.T) {
	if !capped.Here(t) {
		return
	}
	f := newFixture(t)
	f.commit(files{"shared/values": "1", "shared/sub/x": "2", "deploy/a": ""})
	f.link("../shared/values", "deploy/file")
	f.link("../shared/sub/", "deploy/dir")
	f.link("dir/../values", "deploy/chain")
	f.link("nothing", "deploy/dangling")
	f.link("../../x", "deploy/up")
	f.link(tempFile(t, "secret"), "deploy/absolute")
	f.link("loop", "deploy/loop")
	f.push(nil)
	snap := f.fetch(f.open(gitsync.Options{Path: "deploy"}))
	for name, want := range (files{"file": "1", "dir/x": "2", "chain": "1"}) {
		require.Equal(t, want, read(t, snap, name))
	}
	for name, want := range map[string]error{"dangling": fs.ErrNotExist, "up": gitsync.ErrSymlink, "absolute": gitsync.ErrSymlink, "loop": gitsync.ErrSymlink} {
		_, err := snap.ReadFile(name)
		require.ErrorIs(t, err, want, name)
	}
}

func TestLFSPointerSubmoduleAndSizeAreNamedAsTheCause(t *testing.T) {
	if !capped.Here(t) {
		return
	}
	overBoth(t, func(t *testing.T, f *fixture, url string) {
		f.commit(files{
			"chart.tgz": "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("a", 64) + "\nsize 12345\n",
			"big":       strings.Repeat("x", 1001),
			"fits":      strings.Repeat("x", 1000),
		})
		f.git("update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat("1", 40)+",charts/app")
		f.git("commit", "-m", "Add a submodule")
		f.git("push", "origin", "main")
		snap := f.fetch(f.open(gitsync.Options{URL: url, MaxFileSize: 1000}))
		for name, want := range map[string]error{
			"chart.tgz": gitsync.ErrLFSPointer, "charts/app": gitsync.ErrSubmodule, "charts/app/Chart.yaml": gitsync.ErrSubmodule, "big": gitsync.ErrTooLarge,
		} {
			_, err := snap.Open(name)
			require.ErrorIs(t, err, want)
			require.ErrorContains(t, err, name)
		}
		require.Len(t, read(t, snap, "fits"), 1000)
	})
}

func TestCloneSnapshotsAnyRefFromAnyFolder(t *testing.T) {
	f := newFixture(t)
	first := f.push(files{"deploy/a": "1"})
	f.git("tag", "-a", "v1", "-m", "First")
	f.git("gc", "--quiet")
	f.commit(files{"deploy/a": "2"})
	linked, shared := filepath.Join(t.TempDir(), "linked"), filepath.Join(t.TempDir(), "shared")
	f.git("worktree", "add", "--detach", linked)
	f.git("clone", "--shared", ".", shared)
	require.NoError(t, f.person.Write(files{"deploy/a": "uncommitted"}))

	for _, top := range []string{f.person.Dir, linked, shared} {
		clone, err := gitsync.OpenClone(filepath.Join(top, "deploy"))
		require.NoError(t, err)
		refs := files{"HEAD": "2", "main": "2", "HEAD~1": "1", "v1": "1", first: "1"}
		if top != shared {
			refs["origin/main"], refs[first[:8]] = "1", "1"
		}
		for ref, want := range refs {
			snap, err := clone.At(ref)
			require.NoError(t, err, top)
			require.Equal(t, want, read(t, snap, "a"), ref)
		}
		for _, ref := range []string{"absent", "HEAD@{1}", "HEAD~9", ""} {
			_, err = clone.At(ref)
			require.ErrorIs(t, err, gitsync.ErrCommitNotFound, ref)
		}
		require.NoError(t, clone.Close())
	}

	require.NoError(t, os.Remove(filepath.Join(linked, ".git")))
	_, err := gitsync.OpenClone(linked)
	require.ErrorContains(t, err, "not in a git repository")
}
