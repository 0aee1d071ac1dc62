// Package layout holds what the reader of a watched repo's inputs and the writer
// of its evidence must agree on: the names of its folders, and the worker's mark.
package layout

import (
	"bytes"
	"regexp"
)

// The folders of a watched repo.
const (
	Recipes  = "recipes"
	Targets  = "targets"
	Packages = "packages"
	Intents  = "data/helm-render-intents/intents"
	Runs     = "runs"
	// VariantRuns is the one folder in Runs that is not a target's.
	VariantRuns = "variants"
)

// RenderReceipt is a file below a revision's folder.
const RenderReceipt = "receipts/render-receipt.yaml"

// PrerequisitesSuffix follows the variant's name in Prerequisites.
const PrerequisitesSuffix = "-crds.yaml"

// Prerequisites is the file of a variant's required CRDs, below its recipe's folder in Packages.
func Prerequisites(variant string) string {
	return "prerequisites/target-facts/" + variant + PrerequisitesSuffix
}

const (
	// ManagedByLabel has the value "waybill" in the worker's evidence.
	ManagedByLabel = "app.kubernetes.io/managed-by"
	// WrittenMark begins the files that have no metadata to carry the label.
	WrittenMark = "# " + ManagedByLabel + ": waybill\n"
)

var managedBy = regexp.MustCompile(`(?m)^(#|   ) ` + regexp.QuoteMeta(ManagedByLabel) + `: waybill\r?$`)

// WrittenByWaybill tells the worker's own evidence from that of other tools.
func WrittenByWaybill(data []byte) bool {
	// The mark is in a file's head; further down it could be part of a Kubernetes object.
	head, _, _ := bytes.Cut(data, []byte("\nspec:"))
	return managedBy.Match(head)
}
