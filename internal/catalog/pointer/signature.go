package pointer

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/google/uuid"

	"github.com/desilt/desilt/internal/store"
)

// signedDigits is how much of the UUID in a metadata file's name is a signature.
const signedDigits = 12

// fileID returns a UUID for the name of a metadata file. Its end tells which
// catalog entry the file was written for. Nothing else tells the remains of a
// killed commit from a commit to another entry for the same table.
func (h *pointerHandle) fileID() string {
	id := uuid.NewString()
	return id[:len(id)-signedDigits] + h.signature()
}

func (h *pointerHandle) signature() string {
	// Credentials change, and must not be guessable from a name.
	address := h.config["uri"]
	address, _, _ = strings.Cut(address[strings.LastIndex(address, "@")+1:], "?")
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q %q",
		h.name, address, h.config["glue.id"], h.config["glue.region"], h.id))
	return hex.EncodeToString(sum[:signedDigits/2])
}

// Signed implements entry.Signer.
func (h *pointerHandle) Signed(path string) bool {
	_, name := store.Split(path)
	return strings.Contains(name, "-"+h.signature()+".")
}
