package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/spf13/cobra"

	"github.com/waybill-gitops/waybill/internal/checkout"
	"github.com/waybill-gitops/waybill/internal/config"
	"github.com/waybill-gitops/waybill/internal/promote"
	"github.com/waybill-gitops/waybill/recipe"
)

func newPromote(g *globals) *cobra.Command {
	p := &pinCommand{globals: g}
	var from []string
	cmd := &cobra.Command{
		Use:     "promote TARGET[/NAMESPACE/RELEASE]",
		Short:   "Pin releases to what is current on another target, as an edit to commit",
		Example: "  worker promote prod/shop/web --from staging\n  worker promote prod   # each release with a promoteFrom, without its soak",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			whole := !strings.Contains(args[0], "/")
			return p.run(cmd.OutOrStdout(), args[0], func(_ config.Git, evidence fs.FS, release *recipe.Release) (promote.Pin, error) {
				targets := from
				if len(from) == 0 && release.PromoteFrom != nil {
					targets = release.PromoteFrom.Targets
				}
				pin, err := promote.From(evidence, release, targets)
				if whole && (len(targets) == 0 || errors.Is(err, fs.ErrNotExist)) {
					return promote.Pin{}, nil
				}
				return pin, err
			})
		},
	}
	p.register(cmd)
	cmd.Flags().StringSliceVar(&from, "from", nil, "target to promote from (default: the release's promoteFrom)")
	cmd.MarkFlagsMutuallyExclusive("from", "to")
	return cmd
}

// pinCommand is what promote and rollback share.
type pinCommand struct {
	*globals
	tree workTree
	to   recipe.Revision
}

// chooser returns a release's pin, or the zero Pin to leave it as it is.
type chooser func(git config.Git, evidence fs.FS, release *recipe.Release) (promote.Pin, error)

func (p *pinCommand) register(cmd *cobra.Command) {
	p.tree.register(cmd)
	cmd.Flags().Func("to", "the `revision` to pin, such as r002", func(text string) error { return p.to.UnmarshalText([]byte(text)) })
}

// run writes the target's file only if every release can be pinned.
func (p *pinCommand) run(out io.Writer, subject string, choose chooser) error {
	c, err := p.config()
	if err != nil {
		return err
	}
	root, tree, err := p.tree.openInputs()
	if err != nil {
		return err
	}
	defer root.Close()
	evidence, done, err := p.tree.evidence(c.Git, tree)
	if err != nil {
		return err
	}
	defer done()
	name, local, _ := strings.Cut(subject, "/")
	if local == "" && p.to != 0 {
		return errors.New("--to needs one release, as TARGET/NAMESPACE/RELEASE")
	}
	target, err := recipe.LoadTarget(tree, name, func(id recipe.VariantID) (*recipe.Variant, error) { return recipe.Load(tree, id) })
	if err != nil {
		return err
	}
	pins, err := promote.Choose(tree, evidence, target, local, func(release *recipe.Release) (promote.Pin, error) {
		if p.to != 0 {
			return promote.Pin{Release: release, Variant: release.Variant, Revision: p.to}, nil
		}
		return choose(c.Git, evidence, release)
	})
	if err != nil {
		return err
	}
	before, err := root.ReadFile(target.File)
	if err != nil {
		return err
	}
	after, report := before, &strings.Builder{}
	for _, pin := range pins {
		if after, err = pin.Edit(target.File, after); err != nil {
			return err
		}
		fmt.Fprintf(report, "%s: pinned to %s %s\n", pin.Release.Key, pin.Variant, pin.Revision)
	}
	if bytes.Equal(before, after) {
		fmt.Fprintf(out, "%s%s already says so.\n", report, target.File)
		return nil
	}
	if err := root.WriteFile(target.File, after, 0o644); err != nil {
		return err
	}
	fmt.Fprintf(out, "%sReview and commit %s. A release stays pinned until its revision is taken out.\n", report, target.File)
	return nil
}

// evidence returns a work tree with the evidence branch, if the config has one, laid over it.
func (w *workTree) evidence(git config.Git, tree fs.FS) (evidence fs.FS, done func(), err error) {
	if checkout.EvidenceBranch(git) == "" {
		return tree, func() {}, nil
	}
	clone, err := checkout.Open(w.dir)
	if err != nil {
		return nil, nil, err
	}
	if evidence, err = checkout.Evidence(clone, git, tree); err != nil {
		return nil, nil, errors.Join(err, clone.Close())
	}
	return evidence, func() { _ = clone.Close() }, nil
}
