// Package silence lets a test wait out a deadline on an HTTP call, on a made-up clock.
// Only tests import it.
package silence

import (
	"context"
	"net"
	"net/http/httptrace"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// RequireDeadline checks that call gives up after limit, when no connection made with ctx ever comes about.
func RequireDeadline(t *testing.T, limit time.Duration, call func(ctx context.Context, host string) error) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	synctest.Test(t, func(t *testing.T) {
		ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{ConnectStart: func(string, string) { <-t.Context().Done() }})
		start := time.Now()
		require.ErrorIs(t, call(ctx, listener.Addr().String()), context.DeadlineExceeded)
		require.Equal(t, limit, time.Since(start))
	})
}
