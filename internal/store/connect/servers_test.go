//go:build servers

// The tests in tests/stores start each server, and run these against DESILT_TEST_ROOT.
package connect

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/storetest"
)

func server(t *testing.T) (store.Store, string) {
	s, root, err := Open(t.Context(), os.Getenv("DESILT_TEST_ROOT"), Options{})
	if err != nil {
		t.Fatal(err)
	}
	return s, root
}

func TestConformance(t *testing.T) {
	s, root := server(t)
	storetest.Conform(t, s, root)
}

func threeParts() []byte {
	data := make([]byte, 17<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestLargeRoundTrip(t *testing.T) {
	s, root := server(t)
	data := threeParts()
	if err := store.WriteAll(t.Context(), s, root+"/large", data); err != nil {
		t.Fatal(err)
	}
	if got, err := store.ReadAll(t.Context(), s, root+"/large"); err != nil || !bytes.Equal(got, data) {
		t.Fatalf("read %d different bytes, %v", len(got), err)
	}
}

func TestCancelledUpload(t *testing.T) {
	s, root := server(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	w, err := s.Create(ctx, root+"/large")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := io.Copy(w, bytes.NewReader(threeParts())); err != nil {
		t.Fatal(err)
	}
	cancel()
	if w.Close() == nil {
		t.Fatal("a cancelled upload completed")
	}
}
