package gitsync_test

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/waybill-gitops/waybill/gitsync"
	"github.com/waybill-gitops/waybill/internal/sandbox/capped"
)

func (f *fixture) tree(entries string) string {
	return strings.TrimSpace(run(f.t, entries, "git", "-C", f.server.Dir, "mktree"))
}

// multiplied returns a folder of a hundred million paths, each of whose steps is that long.
func (f *fixture) multiplied(step int) string {
	tree := f.tree("100644 blob " + strings.TrimSpace(f.serverGit("hash-object", "-w", "--stdin")) + "\tfile\n")
	for range 4 {
		var entries string
		for i := range 100 {
			entries += fmt.Sprintf("040000 tree %s\t%0*d\n", tree, step, i)
		}
		tree = f.tree(entries)
	}
	return tree
}

func (f *fixture) commitTree(tree string) {
	commit := f.serverGit("-c", "user.name=Test", "-c", "user.email=test@example.com", "commit-tree", "-m", "Edit", "-p", "main", tree)
	f.serverGit("update-ref", "refs/heads/main", strings.TrimSpace(commit))
}

func TestACommitOfTooManyPathsIsRefusedUntilItIsReverted(t *testing.T) {
	if !capped.Here(t) {
		return
	}
	f := newFixture(t)
	good := f.push(files{"a": "1"})
	repo := f.open(gitsync.Options{})
	before := f.fetch(repo)
	for _, step := range []int{1000, 2} {
		f.commitTree(f.multiplied(step))
		_, err := repo.Fetch(t.Context(), "main")
		require.ErrorContains(t, err, "over the limit of 2000000 paths")
		_, err = repo.Head("main")
		require.ErrorContains(t, err, "over the limit of 2000000 paths")
		refused, err := repo.At(strings.TrimSpace(f.serverGit("rev-parse", "main")))
		require.NoError(t, err)
		_, err = fs.ReadDir(refused, ".")
		require.ErrorContains(t, err, "over the limit of 2000000 paths")
		require.Equal(t, "1", read(t, before, "a"))
	}
	f.commitTree(good + "^{tree}")
	after := f.fetch(repo)
	changed, err := gitsync.Changed(before, after)
	require.NoError(t, err)
	require.Empty(t, changed)
	last, err := gitsync.LastChange(after, func(string) bool { return true })
	require.NoError(t, err)
	require.Equal(t, after.ID(), last.ID())
	_, err = gitsync.LastChange(after, func(string) bool { return false })
	require.ErrorContains(t, err, "over the limit", "a search through the refused commit ends too")
}

func TestTooManyPathsOutsideTheRootMatterOnlyThroughALink(t *testing.T) {
	if !capped.Here(t) {
		return
	}
	f := newFixture(t)
	f.push(files{"a": "1"})
	link := strings.TrimSpace(run(t, "../other", "git", "-C", f.server.Dir, "hash-object", "-w", "--stdin"))
	f.commitTree(f.tree(fmt.Sprintf("040000 tree %s\tother\n040000 tree %s\troot\n", f.multiplied(2), f.tree("120000 blob "+link+"\trecipes\n"))))
	_, err := fs.ReadDir(f.fetch(f.open(gitsync.Options{Path: "root"})), "recipes")
	require.ErrorContains(t, err, "over the limit of 2000000 paths")
}

func TestAnEndlessListOfRefsIsCutOff(t *testing.T) {
	if !capped.Here(t) {
		return
	}
	f := newFixture(t)
	url := f.intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", "application/x-git-upload-pack-advertisement")
		id, name := strings.Repeat("1", 40), strings.Repeat("x", 60_000)
		line := func(text string) error {
			_, err := io.WriteString(w, fmt.Sprintf("%04x", len(text)+4)+text)
			return err
		}
		_, _ = io.WriteString(w, "001e# service=git-upload-pack\n0000")
		for i, err := 0, line(id+" HEAD\x00ofs-delta\n"); err == nil; i++ {
			err = line(fmt.Sprint(id, " refs/tags/", name, i, "\n"))
		}
	})
	_, err := f.open(gitsync.Options{URL: url}).Fetch(t.Context(), "main")
	require.ErrorContains(t, err, "over the limit of 128 MiB")
}

func TestTooManyLinksAreNotFollowed(t *testing.T) {
	if !capped.Here(t) {
		return
	}
	f := newFixture(t)
	f.push(files{"a": "1"})
	repo := f.open(gitsync.Options{})
	before := f.fetch(repo)
	entry := "120000 blob " + strings.TrimSpace(run(t, "a", "git", "-C", f.server.Dir, "hash-object", "-w", "--stdin"))
	var tree string
	for range 3 {
		var entries string
		for i := range 50 {
			entries += fmt.Sprintf("%s\t%d\n", entry, i)
		}
		tree = f.tree(entries)
		entry = "040000 tree " + tree
	}
	f.commitTree(tree)
	_, err := gitsync.Changed(before, f.fetch(repo))
	require.ErrorContains(t, err, "more than 100000 paths are symbolic links")
}

func TestALinkIsRefusedOnePastItsLimits(t *testing.T) {
	if !capped.Here(t) {
		return
	}
	f := newFixture(t)
	f.push(files{"a": "1"})
	blob := func(text string) string {
		return strings.TrimSpace(run(t, text, "git", "-C", f.server.Dir, "hash-object", "-w", "--stdin"))
	}
	// No file system would take the longest of these links.
	link := func(name, target string) string { return "120000 blob " + blob(target) + "\t" + name + "\n" }
	entries := "100644 blob " + blob("end") + "\thop0\n" +
		link("long", strings.Repeat("./", 2046)+"hop0") + link("longer", strings.Repeat("./", 2046)+"/hop0")
	for i := range 41 {
		entries += link(fmt.Sprint("hop", i+1), fmt.Sprint("hop", i))
	}
	f.commitTree(f.tree(entries))
	snap := f.fetch(f.open(gitsync.Options{}))
	for within, past := range map[string]string{"hop40": "hop41", "long": "longer"} {
		require.Equal(t, "end", read(t, snap, within))
		_, err := snap.ReadFile(past)
		require.ErrorIs(t, err, gitsync.ErrSymlink)
	}
}
