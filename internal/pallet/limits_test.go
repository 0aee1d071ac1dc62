package pallet

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/waybill-gitops/waybill/internal/manifest"
	"github.com/waybill-gitops/waybill/internal/sandbox/capped"
	"github.com/waybill-gitops/waybill/internal/sandbox/silence"
	"github.com/waybill-gitops/waybill/oci"
)

func TestPrerequisitesCountTowardsTheBytesOfAGraph(t *testing.T) {
	if !capped.Here(t) {
		return
	}
	payload := manifest.Payload{Prerequisites: []manifest.File{{Name: "a.yaml", Data: make([]byte, 8<<20)}}}
	source, graph := graphOf(t, payload)
	_, err := source.Unpack(t.Context(), slices.Repeat(graph, MaxPallets), Selection{Runtime: true})
	require.ErrorIs(t, err, ErrGraphTooLarge)
}

func TestParametersAddNoMoreThanTheirLimit(t *testing.T) {
	if !capped.Here(t) {
		return
	}
	_, err := newSubstitution(map[string]string{"a": strings.Repeat("x", 1<<20)}).scalar(strings.Repeat("${a}", 10_000))
	require.ErrorContains(t, err, fmt.Sprint("more than ", maxInserted>>20, " MiB"))
}

func TestATagOfASilentRegistryMeetsTheDeadline(t *testing.T) {
	if !capped.Here(t) {
		return
	}
	silence.RequireDeadline(t, 20*time.Second, func(ctx context.Context, host string) error {
		client, err := oci.NewClient(oci.Options{PlainHTTP: []string{host}})
		require.NoError(t, err)
		_, err = Source{OCI: client, Prefix: host}.Resolve(ctx, []Reference{{Name: "app"}}, Resolution{})
		return err
	})
}

// graphOf publishes a pallet of one runtime layer, and resolves it.
func graphOf(t *testing.T, payload manifest.Payload) (Source, Graph) {
	packed, err := oci.PackPallet("1.0.0", []oci.PalletVariant{{Config: []byte("{}"), Layers: []oci.PalletLayer{{Type: string(Runtime), Payload: payload}}}})
	require.NoError(t, err)
	source := embedded(t)
	_, err = Publisher{OCI: source.OCI, Prefix: source.Prefix}.Publish(t.Context(), &Built{Name: "app", Pallet: packed})
	require.NoError(t, err)
	graph, err := source.Resolve(t.Context(), []Reference{{Name: "app"}}, Resolution{})
	require.NoError(t, err)
	return source, graph
}
